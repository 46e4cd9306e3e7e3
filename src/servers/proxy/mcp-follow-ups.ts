import type { RequestSoFar } from '../../admission/request.js';
import type { HoldPasses } from '../../holds/passes.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import { watchMessages } from '../../upstream/watch-messages.js';

/**
 * For a call that has used a pass: if the server asks for a follow-up, this stores a pass for it before the caller can
 * send it. If that fails, the caller still gets the response, and its follow-up is held like any other call.
 * `request` must still have its body, which the pass stores.
 */
export function followUpFilter(
  request: RequestSoFar,
  passes: HoldPasses,
  onError: (error: unknown) => void,
): ResponseFilter | undefined {
  const followUps = request.hold && request.call?.awaited?.followUps;
  if (!followUps) return undefined;
  // A follow-up repeats the server's state, so a longer state could not come back.
  return watchMessages(request.snapshot.config.limits.body, (message) => {
    const digest = followUps.digestAfter(message);
    return digest === undefined ? undefined : passes.extendTo(request, digest).catch(onError);
  });
}
