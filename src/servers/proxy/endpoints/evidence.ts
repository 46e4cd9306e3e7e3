import { z } from 'zod';
import * as value from '../../../config/values.js';
import { viewDocument } from '../../../evidence/documents/view.js';
import { FRESH_SECONDS } from '../../../proof/prove.js';
import { type Endpoint, ok } from '../../endpoint.js';

export const EVIDENCE_ENDPOINTS: Endpoint[] = [
  {
    methods: ['POST'],
    path: '/api/mux/route/challenge',
    // Any name gets one, so that asking shows nothing about who exists.
    async answer(request, { challenges }) {
      const { agent } = request.body(z.object({ agent: value.name }));
      return ok({ challenge: await challenges.issue(agent), expires_in: FRESH_SECONDS });
    },
  },
  {
    methods: ['POST'],
    path: '/api/cortex/evidence',
    async answer(request, { documents, holds }) {
      const record = await documents.submit(request.snapshot, request.document(), request.actor.name);
      holds.review.request([record.subject]);
      return ok({ status: 'accepted', ...viewDocument(record) }, 201);
    },
  },
];
