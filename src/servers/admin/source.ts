import type { Evaluator } from '../../admission/evaluator.js';
import { identityFromProof } from '../../admission/signatures.js';
import type { RequestSource } from '../../admission/source.js';
import { digitsOf, postureOf } from '../../core/posture.js';
import { Refusal } from '../../core/refusal.js';
import type { Challenges } from '../../evidence/challenges.js';
import { type Intent, newIntent } from '../../policy/intent.js';
import { isRead } from '../../protocols/route.js';
import type { AdminEndpoint } from './endpoints/admin-endpoint.js';
import { roleOf } from './roles.js';
import { adminLookup, type SignInParts } from './endpoints/sign-in.js';

export interface SourceParts extends SignInParts {
  challenges: Challenges;
  cachedEvaluator: Evaluator;
}

/** An owner is authorised by its role in the config, so its request needs only a proof of identity. */
const OWNER_INTENT = newIntent('owner_admin', { floor: '#10000', servedBy: 'admin', requireBound: true });

/** A read gets no receipt, so it can prove no A digit and is asked for none. */
function withoutAudit(intent: Intent): Intent {
  return { ...intent, floor: postureOf({ ...digitsOf(intent.floor), A: 0 }) };
}

/** Only a bound proof of someone with a role is admitted. Localhost earns nothing, because the agent shares it. */
export function adminSource(parts: SourceParts, endpoint: AdminEndpoint | undefined): RequestSource {
  return {
    authenticate: (request) =>
      identityFromProof(request, ['rfc9421'], adminLookup(parts, request, endpoint), parts.challenges),
    classify({ snapshot, http, identity }) {
      const role = identity && roleOf(snapshot, identity.name);
      if (!role) throw new Refusal('denied', 'The admin API is for the operators and owners in the config.');
      const intent = role === 'owner' ? OWNER_INTENT : snapshot.intents.get(endpoint?.action ?? 'ains_admin');
      if (!endpoint || !intent) throw new Refusal('not_found', 'The admin API has no such method and path.');
      if (role === 'owner' && !endpoint.ownersToo) throw new Refusal('denied', 'Only an operator may do this.');
      const gatewayRead = isRead(http.method);
      const action = { intent: gatewayRead ? withoutAudit(intent) : intent, holdable: false, gatewayRead };
      return { actions: [action], call: {}, recipient: snapshot.config.name };
    },
    evaluator: parts.cachedEvaluator,
    admitsWithoutCommit: endpoint?.admitsWithoutCommit,
  };
}
