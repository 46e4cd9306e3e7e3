import { z } from 'zod';
import * as value from '../../../config/values.js';
import { viewDocument } from '../../../evidence/documents/view.js';
import { FRESH_SECONDS } from '../../../proof/prove.js';
import { type Endpoint, ok } from '../../endpoint.js';
import type { Challenges } from '../../../evidence/challenges.js';
import type { Documents } from '../../../evidence/documents/documents.js';
import type { HoldReview } from '../../../holds/review.js';

export interface EvidenceParts {
  challenges: Challenges;
  documents: Documents;
  holdReview: HoldReview;
}

export const EVIDENCE_ENDPOINTS: Endpoint<EvidenceParts>[] = [
  {
    methods: ['POST'],
    path: '/api/mux/route/challenge',
    // Any name gets a challenge, so that asking for one does not reveal which names exist.
    async handle(request, { challenges }) {
      const { agent } = request.body(z.object({ agent: value.name }));
      return ok({ challenge: await challenges.issue(agent), expires_in: FRESH_SECONDS });
    },
  },
  {
    methods: ['POST'],
    path: '/api/cortex/evidence',
    async handle(request, { documents, holdReview }) {
      const record = await documents.submit(request.snapshot, request.document(), request.actor.name);
      holdReview.request([record.subject]);
      return ok({ status: 'accepted', ...viewDocument(record) }, 201);
    },
  },
];
