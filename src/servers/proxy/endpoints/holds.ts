import { Refusal } from '../../../core/refusal.js';
import { viewForSender } from '../../../holds/views.js';
import { type Endpoint, ok } from '../../endpoint.js';
import type { HoldReader } from '../../../store/hold.js';

export interface HoldParts {
  store: HoldReader;
}

export const HOLD_ENDPOINTS: Endpoint<HoldParts>[] = [
  {
    methods: ['GET'],
    path: '/api/cortex/holds/{id}',
    async handle(request, { store }) {
      const { name, key } = request.actor;
      const hold = await store.hold(request.parameter('id'));
      // The key is compared too, so that a later holder of a name cannot read the responses to an earlier one.
      if (hold?.actor.name !== name) throw new Refusal('not_found', 'You have no hold with this id.');
      return ok(viewForSender(hold.actor.key === key ? hold : { ...hold, response: undefined }));
    },
  },
];
