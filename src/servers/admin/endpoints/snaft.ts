import { z } from 'zod';
import * as value from '../../../config/values.js';
import { viewChannel } from '../../../evidence/channels.js';
import { ok } from '../../endpoint.js';
import { SNAFT_STEPS, snaftStepEndpoint } from '../../proxy/endpoints/snaft.js';
import { type AdminEndpoint, pageQuery, pageWithin } from './admin-endpoint.js';
import type { Snaft } from '../../../evidence/snaft.js';

export interface SnaftParts {
  snaft: Snaft;
}

const listQuery = z.object({
  ...pageQuery,
  status: value.oneOf(['pending', 'open', 'rejected', 'closed', 'expired']).optional(),
});

export const SNAFT_ENDPOINTS: AdminEndpoint<SnaftParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/snaft',
    query: listQuery,
    async handle(request, { snaft }) {
      const { status, ...page } = request.query(listQuery);
      const wanted = (await snaft.all())
        .map(viewChannel)
        .filter((view) => status === undefined || view.status === status);
      const { items, next } = pageWithin(wanted, page, (view) => view.proposal_id);
      return ok({ proposals: items, next });
    },
  },
  ...SNAFT_STEPS.map((step) => snaftStepEndpoint(step, `/admin/snaft/{id}/${step}`, true)),
];
