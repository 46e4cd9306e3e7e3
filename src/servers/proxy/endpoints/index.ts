import type { Permit } from '../../../admission/permit.js';
import { Refusal } from '../../../core/refusal.js';
import type { HttpResponse } from '../../../http/response.js';
import { PathIndex } from '../../../protocols/path-index.js';
import { acceptsMethod } from '../../../protocols/route.js';
import { type Endpoint, type PartsOf, runEndpoint } from '../../endpoint.js';
import { CLAIM_ENDPOINTS } from './claims.js';
import { CORTEX_ENDPOINTS } from './cortex.js';
import { EVIDENCE_ENDPOINTS } from './evidence.js';
import { HOLD_ENDPOINTS } from './holds.js';
import { SNAFT_ENDPOINTS } from './snaft.js';

const ALL = [...HOLD_ENDPOINTS, ...SNAFT_ENDPOINTS, ...CORTEX_ENDPOINTS, ...EVIDENCE_ENDPOINTS, ...CLAIM_ENDPOINTS];

export type EndpointParts = PartsOf<typeof ALL>;

const ENDPOINTS = new PathIndex<Endpoint<EndpointParts>>(ALL);

/** Handles an admitted request for one of the gateway's own routes on the proxy port. */
export async function handleOwnRoute(permit: Permit, parts: EndpointParts): Promise<HttpResponse | Refusal> {
  const match = ENDPOINTS.find(permit.request.target.segments, (endpoint) => acceptsMethod(endpoint, permit.method));
  return match ? runEndpoint(match, permit, parts) : new Refusal('not_found', 'The gateway has no such resource.');
}
