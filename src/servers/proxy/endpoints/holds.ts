import { Refusal } from '../../../core/refusal.js';
import { viewForSender } from '../../../holds/hold-views.js';
import { type Endpoint, ok } from '../../endpoint.js';

export const HOLD_ENDPOINTS: Endpoint[] = [
  {
    methods: ['GET'],
    path: '/api/cortex/holds/{id}',
    async answer(request, { store }) {
      const { name, key } = request.actor;
      const hold = await store.hold(request.parameter('id'));
      // The key counts too: whoever is given a name later does not read what was answered to its earlier holder.
      if (hold?.actor.name !== name) throw new Refusal('not_found', 'You have no hold with this id.');
      return ok(viewForSender(hold.actor.key === key ? hold : { ...hold, response: undefined }));
    },
  },
];
