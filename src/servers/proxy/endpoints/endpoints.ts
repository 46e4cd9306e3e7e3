import type { Inbound } from '../../../admission/inbound.js';
import type { Permit } from '../../../admission/permit.js';
import { Refusal } from '../../../core/refusal.js';
import { permitHeaders } from '../../../upstream/response-headers.js';
import { PathIndex } from '../../../protocols/path-index.js';
import { acceptsMethod } from '../../../protocols/route.js';
import type { HttpResponse } from '../../../http/response.js';
import { AdmittedRequest } from '../../endpoint.js';
import type { Services } from '../../services.js';
import { CLAIM_ENDPOINTS } from './claims.js';
import { CORTEX_ENDPOINTS } from './cortex.js';
import { EVIDENCE_ENDPOINTS } from './evidence.js';
import { HOLD_ENDPOINTS } from './holds.js';
import { SNAFT_ENDPOINTS } from './snaft.js';

const ENDPOINTS = new PathIndex([
  ...HOLD_ENDPOINTS,
  ...SNAFT_ENDPOINTS,
  ...CORTEX_ENDPOINTS,
  ...EVIDENCE_ENDPOINTS,
  ...CLAIM_ENDPOINTS,
]);

/** Answers an admitted request for one of the gateway's own routes on the proxy port. */
export async function answerOwn(services: Services, inbound: Inbound, permit: Permit): Promise<HttpResponse> {
  const match = ENDPOINTS.find(inbound.target.segments, (endpoint) => acceptsMethod(endpoint, permit.method));
  if (!match) throw new Refusal('not_found', 'The gateway has no such resource.');
  const answer = await match.entry.answer(new AdmittedRequest(inbound, permit.actor, match.parameters), services);
  return { ...answer, headers: { ...answer.headers, ...permitHeaders(permit) } };
}
