import { z } from 'zod';
import * as value from '../../../config/values.js';
import { parseStoredName } from '../../../core/names.js';
import { viewClaim } from '../../../evidence/claims/records.js';
import { rotateClaim } from '../../../evidence/claims/rotation.js';
import { ok } from '../../endpoint.js';
import { type AdminEndpoint, pageQuery, pageWithin } from './admin-endpoint.js';
import type { Claims } from '../../../evidence/claims/claims.js';
import type { Directory } from '../../../evidence/directory.js';

export interface ClaimParts {
  claims: Claims;
  directory: Directory;
  afterKeyChange: () => Promise<void>;
}

const listQuery = z.object({ ...pageQuery, status: value.oneOf(['pending', 'review', 'active']).optional() });

export const CLAIM_ENDPOINTS: AdminEndpoint<ClaimParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/claims',
    query: listQuery,
    async handle(request, { claims }) {
      const { status, ...page } = request.query(listQuery);
      const wanted = (await claims.all()).filter((claim) => status === undefined || claim.status === status);
      const { items, next } = pageWithin(wanted, page, ({ name }) => name);
      return ok({ claims: items.map(viewClaim), next });
    },
  },
  {
    methods: ['POST'],
    path: '/admin/claims/{name}/approve',
    async handle(request, { claims }) {
      const { public_key: key } = request.body(z.strictObject({ public_key: value.publicKey.optional() }));
      return ok(
        viewClaim(
          await claims.approve(request.snapshot, { name: request.nameParameter('name'), key }, request.actor.name),
        ),
      );
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/claims/{name}',
    async handle(request, parts) {
      const { in_review_with: key } = request.body(z.object({ in_review_with: value.publicKey.optional() }));
      const { name } = await parts.claims.remove(
        request.nameParameter('name', parseStoredName),
        request.actor.name,
        key,
      );
      await parts.afterKeyChange();
      return ok({ domain: name, status: 'removed' });
    },
  },
  {
    methods: ['POST'],
    path: '/admin/rotate',
    action: 'ains_rotate_key',
    async handle(request, parts) {
      const { claims, directory } = parts;
      const rotated = await rotateClaim(claims, request.document(), request.actor.name, {
        snapshot: request.snapshot,
        directory,
      });
      await parts.afterKeyChange();
      return ok(viewClaim(rotated));
    },
  },
];
