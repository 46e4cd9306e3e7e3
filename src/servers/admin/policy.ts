import type { Door } from '../../admission/door.js';
import type { Inbound } from '../../admission/inbound.js';
import { digitsOf, postureOf } from '../../core/posture.js';
import { Refusal } from '../../core/refusal.js';
import type { Services } from '../services.js';
import { type Intent, newIntent } from '../../policy/intent.js';
import { isRead } from '../../protocols/route.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { roleOf } from './roles.js';
import { adminLookup } from './sign-in.js';

/** An owner's authority is its role in the config, so its route has only to prove who it is. */
const OWNER_INTENT = newIntent('owner_admin', { floor: '#10000', servedBy: 'admin', requireBound: true });

/** A read gets no receipt, so it can prove no A digit and is asked for none. */
function withoutAudit(intent: Intent): Intent {
  return { ...intent, floor: postureOf({ ...digitsOf(intent.floor), A: 0 }) };
}

/** Only a bound proof of someone with a role gets in. Where a request comes from earns nothing: the agent shares localhost. */
export function adminDoor(services: Services, inbound: Inbound, endpoint: AdminEndpoint | undefined): Door {
  const { snapshot, request } = inbound;
  return {
    schemes: ['rfc9421'],
    lookUp: adminLookup(services, inbound, endpoint),
    canShadow: false,
    admitsAtOnce: false,
    isOpen: () => false,
    classify(actor) {
      const role = actor && roleOf(snapshot, actor);
      if (!role) throw new Refusal('denied', 'The admin API is for the operators and owners in the config.');
      const intent = role === 'owner' ? OWNER_INTENT : snapshot.intents.get(endpoint?.action ?? 'ains_admin');
      if (!endpoint || !intent) throw new Refusal('not_found', 'The admin API has no such method and path.');
      if (role === 'owner' && !endpoint.ownersToo) throw new Refusal('denied', 'Only an operator may do this.');
      const ownRead = isRead(request.method);
      return {
        intent: ownRead ? withoutAudit(intent) : intent,
        call: {},
        recipient: snapshot.config.name,
        holdable: false,
        ownRead,
      };
    },
  };
}
