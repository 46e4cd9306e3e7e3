import { PathIndex } from '../protocols/path-index.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { CLAIM_ENDPOINTS } from './claims.js';
import { DOCUMENT_ENDPOINTS } from './documents.js';
import { HOLD_ENDPOINTS } from './holds.js';
import { RELATION_ENDPOINTS } from './relations.js';
import { RELOAD_ENDPOINT } from './reload.js';
import { REVOCATION_ENDPOINTS } from './revocations.js';
import { SNAFT_ENDPOINTS } from './snaft.js';

export const ADMIN_ENDPOINTS = new PathIndex<AdminEndpoint>([
  ...HOLD_ENDPOINTS,
  ...SNAFT_ENDPOINTS,
  ...RELATION_ENDPOINTS,
  ...REVOCATION_ENDPOINTS,
  ...DOCUMENT_ENDPOINTS,
  ...CLAIM_ENDPOINTS,
  RELOAD_ENDPOINT,
]);
