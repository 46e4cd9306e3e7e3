import { sha256Hex } from '../core/hash.js';
import { callDigest } from './call-digest.js';
import { isPlainObject, type JsonObject } from './json-body.js';
import type { FollowUps, RouteRequest } from './route.js';

/** A follow-up repeats its call, but for these. */
const OMITTED_FROM_DIGEST = { id: true, params: { _meta: true, requestState: true, inputResponses: true } } as const;

/**
 * In MCP's stateless revision, a server that needs input ends the call with an `input_required` result. The client then
 * makes the call again, with its answers and with the `requestState` of that result, if it had one.
 */
export function followUpsOf(request: RouteRequest, params: JsonObject | undefined): FollowUps {
  const call = callDigest(request, OMITTED_FROM_DIGEST);
  const digestWith = (state: unknown): string => sha256Hex(JSON.stringify([call(), state ?? null]));
  const [state, answers] = [params?.field('requestState'), params?.field('inputResponses')];
  return {
    ownDigest: state === undefined && answers === undefined ? undefined : () => digestWith(state),
    digestAfter(message) {
      const result = isPlainObject(message) ? message.result : undefined;
      return isPlainObject(result) && result.resultType === 'input_required'
        ? digestWith(result.requestState)
        : undefined;
    },
  };
}
