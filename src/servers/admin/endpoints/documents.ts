import { z } from 'zod';
import * as value from '../../../config/values.js';
import { viewDocument } from '../../../evidence/documents/view.js';
import { ok } from '../../endpoint.js';
import { type AdminEndpoint, pageQuery, pageWithin } from './admin-endpoint.js';
import type { Documents } from '../../../evidence/documents/documents.js';

export interface DocumentParts {
  documents: Documents;
}

const listQuery = z.object({ ...pageQuery, subject: value.name.optional() });

export const DOCUMENT_ENDPOINTS: AdminEndpoint<DocumentParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/documents',
    query: listQuery,
    async handle(request, { documents }) {
      const { subject, ...page } = request.query(listQuery);
      const { items, next } = pageWithin(await documents.all(subject), page, ({ id }) => id);
      return ok({ documents: items.map(viewDocument), next });
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/documents/{id}',
    async handle(request, { documents }) {
      return ok({
        status: 'withdrawn',
        ...viewDocument(await documents.withdraw(request.parameter('id'), request.actor.name)),
      });
    },
  },
];
