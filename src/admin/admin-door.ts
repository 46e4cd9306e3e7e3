import { directoryLookup, type Door } from '../admission/door.js';
import type { Inbound } from '../admission/inbound.js';
import { Refusal } from '../core/refusal.js';
import type { Services } from '../gateway/services.js';
import { isRead } from '../protocols/route.js';
import type { AdminEndpoint } from './admin-endpoint.js';

/** Only a bound proof of someone with a role gets in. Where a request comes from earns nothing: the agent shares localhost. */
export function adminDoor({ directory }: Services, inbound: Inbound, endpoint: AdminEndpoint | undefined): Door {
  const { config, intents } = inbound.snapshot;
  return {
    schemes: ['rfc9421'],
    lookUp: directoryLookup(directory, inbound),
    canShadow: false,
    isOpen: () => false,
    classify(actor) {
      if (!actor || !config.operators.has(actor))
        throw new Refusal('denied', 'The admin API is for the operators in the config.');
      const intent = intents.get(endpoint?.action ?? 'ains_admin');
      if (!endpoint || !intent) throw new Refusal('not_found', 'The admin API has no such method and path.');
      return { intent, call: {}, recipient: config.name, holdable: false, ownRead: isRead(inbound.request.method) };
    },
  };
}
