import { agentHeaders } from '../../admission/agent-headers.js';
import type { Evaluator } from '../../admission/evaluator.js';
import type { EvaluatedRequest, ReceivedRequest } from '../../admission/request.js';
import { classifyByRoute, hasOpenAction, routeOf } from '../../admission/routes.js';
import { directoryLookup, identityFromProof } from '../../admission/signatures.js';
import type { Effects, HoldOrRefusal, RequestSource } from '../../admission/source.js';
import { identityFromToken } from '../../admission/tokens.js';
import { Refusal } from '../../core/refusal.js';
import type { Challenges } from '../../evidence/challenges.js';
import type { Claims } from '../../evidence/claims/claims.js';
import type { Directory } from '../../evidence/directory.js';
import type { Issuers } from '../../evidence/tokens/issuers.js';
import { type HoldQueue, repeatsNoHold } from '../../holds/queue.js';
import { withoutOtherSignatures } from '../../proof/prove.js';
import { claimantLookup } from './endpoints/claims.js';
import { type McpSessions, ownSession } from './mcp-sessions.js';
import type { ServerGuard } from './server-guard.js';
import { requireAllowedPage } from './web-pages.js';

export interface SourceParts {
  directory: Directory;
  issuers: Issuers;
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

/** The request as the gateway verifies it. */
function withOwnProofOnly(request: ReceivedRequest): ReceivedRequest {
  if (!routeOf(request)?.entry.forwardsOtherSignatures) return request;
  const { snapshot, http } = request;
  return { ...request, http: { ...http, headers: withoutOtherSignatures(http.headers, snapshot.config.name) } };
}

/** How a request on the proxy port is proven, classified and stored. */
export function proxySource(parts: SourceParts, sessions: McpSessions, guard: ServerGuard): RequestSource {
  const { directory, challenges, cachedEvaluator, holdQueue } = parts;
  const afterChecks = async (request: EvaluatedRequest): Promise<Effects | HoldOrRefusal | undefined> => {
    const { session } = request.call;
    const ofSession = session === undefined ? undefined : await sessions.check(request, session);
    const found = ofSession instanceof Refusal ? ofSession : await guard.check(request);
    // It counts toward the rate limit, so that the ids of sessions and tasks cannot be guessed at will.
    if (found instanceof Refusal) return { type: 'refusal', refusal: found, counted: true };
    const renewals = [ofSession, found].filter((step) => typeof step === 'function');
    const effects = await holdQueue.effectsOf(request);
    if (renewals.length === 0 || typeof effects === 'object') return effects;
    return async (context) => {
      for (const renew of renewals) await renew(context.transaction);
      return effects?.(context);
    };
  };
  return {
    authenticate(request) {
      const claims = isClaim(request);
      const lookUp = claims ? claimantLookup(parts, request) : directoryLookup(directory, request.snapshot);
      const { proofs, issuers } = request.snapshot.config;
      const signed = identityFromProof(withOwnProofOnly(request), proofs, lookUp, challenges);
      // A claim binds a name to the key that signed it, so no token can make one.
      if (issuers.size === 0 || claims) return signed;
      return signed.then((identity) => identity ?? identityFromToken(request, parts));
    },
    isOpen(request) {
      if (!hasOpenAction(request)) return false;
      requireAllowedPage(request);
      return true;
    },
    classify: classifyByRoute,
    evaluator: cachedEvaluator,
    canShadow: true,
    preconditions(request) {
      if (guard.needsCheck(request)) return undefined;
      const [noHold, record] = [repeatsNoHold(request), ownSession(request)];
      return noHold || record ? { noHold, record } : undefined;
    },
    effects(request) {
      return request.refusal || !request.route?.adapter ? holdQueue.effectsOf(request) : afterChecks(request);
    },
    forwardedHeaders: agentHeaders,
  };
}
