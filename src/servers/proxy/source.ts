import { agentHeaders } from '../../admission/agent-headers.js';
import type { Evaluator } from '../../admission/evaluator.js';
import type { ReceivedRequest } from '../../admission/request.js';
import { classifyByRoute, hasOpenAction, routeOf } from '../../admission/routes.js';
import { directoryLookup, identityFromProof } from '../../admission/signatures.js';
import type { RequestSource } from '../../admission/source.js';
import type { Challenges } from '../../evidence/challenges.js';
import type { Claims } from '../../evidence/claims/claims.js';
import type { Directory } from '../../evidence/directory.js';
import { type HoldQueue, repeatsNoHold } from '../../holds/queue.js';
import { claimantLookup } from './endpoints/claims.js';
import { type McpSessions, ownSession } from './mcp-sessions.js';

export interface SourceParts {
  directory: Directory;
  claims: Claims;
  challenges: Challenges;
  cachedEvaluator: Evaluator;
  holdQueue: HoldQueue;
}

function isClaim(request: ReceivedRequest): boolean {
  return (
    routeOf(request)?.entry.actions[0] === 'ains_register' &&
    request.snapshot.intents.get('ains_register')?.servedBy === 'gateway'
  );
}

/** How a request on the proxy port is proven, classified and stored. */
export function proxySource(parts: SourceParts, sessions: McpSessions): RequestSource {
  const { directory, challenges, cachedEvaluator, holdQueue } = parts;
  return {
    authenticate(request) {
      const lookUp = isClaim(request) ? claimantLookup(parts, request) : directoryLookup(directory, request.snapshot);
      return identityFromProof(request, request.snapshot.config.proofs, lookUp, challenges);
    },
    isOpen: hasOpenAction,
    classify: classifyByRoute,
    evaluator: cachedEvaluator,
    canShadow: true,
    preconditions(request) {
      const [noHold, record] = [repeatsNoHold(request), ownSession(request)];
      return noHold || record ? { noHold, record } : undefined;
    },
    async effects(request) {
      const renewSession = request.refusal ? undefined : await sessions.requireOwn(request);
      const effects = await holdQueue.effectsOf(request);
      if (!renewSession || typeof effects === 'object') return effects;
      return async (context) => {
        await renewSession(context.transaction);
        return effects?.(context);
      };
    },
    forwardedHeaders: agentHeaders,
  };
}
