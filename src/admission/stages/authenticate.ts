import { unsigned } from '../refusals.js';
import { type ProvenRequest, type ReceivedRequest, withResults } from '../request.js';
import type { RequestSource } from '../source.js';

/** Stage 1: who is calling? */
export async function authenticate(request: ReceivedRequest, source: RequestSource): Promise<ProvenRequest> {
  if (request.unread) throw request.unread;
  const identity = await source.authenticate(request);
  if (!identity && !source.isOpen?.(request)) throw unsigned();
  return withResults(request, { identity });
}
