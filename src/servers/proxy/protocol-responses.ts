import { type RequestSoFar, postureOfRequest } from '../../admission/request.js';
import type { HoldOrRefusal } from '../../admission/source.js';
import { NO_BODY } from '../../http/body-reader.js';
import type { HttpResponse } from '../../http/response.js';
import type { Notice, ProtocolAdapter } from '../../protocols/adapter.js';
import { MAX_UNPROVEN_BODY_BYTES } from '../../protocols/json-rpc.js';
import { heldCallText, holdResponse, rejection, stillHeldResponse } from '../responses.js';
import { bearerChallenge } from './protected-resource.js';
import { corsHeaders, WebPageRefusal } from './web-pages.js';

function noticeOf(result: HoldOrRefusal, detail: Notice['detail']): Notice {
  if (result.type === 'hold') return { hold: result.hold.id, text: heldCallText(result.hold), detail };
  const { refusal } = result;
  const prefix = refusal.status < 500 ? `The gateway refused this call (${refusal.code}). ` : '';
  return { refusal, text: prefix + refusal.reason, detail };
}

/** Behind an ingress that strips a prefix, a bare path would lead past the gateway. */
function publicLocation(
  { snapshot, service }: RequestSoFar,
  { headers }: HttpResponse,
): { location: string } | undefined {
  const base = service === undefined ? snapshot.config.public_url : undefined;
  const hasPrefix = base !== undefined && base !== URL.parse(base)?.origin;
  return hasPrefix && headers?.location ? { location: base + headers.location } : undefined;
}

/** The response to a request that was held or refused, in the caller's own protocol if its route has an adapter. */
export function responseTo(request: RequestSoFar, result: HoldOrRefusal, adapter?: ProtocolAdapter): HttpResponse {
  const held = request.route?.waits ? stillHeldResponse : holdResponse;
  const plain =
    result.type === 'hold' ? held(result.hold, postureOfRequest(request)) : rejection(result.refusal, request);
  const challenge = result.type === 'refusal' ? bearerChallenge(request, result.refusal) : undefined;
  const headers = { ...plain.headers, ...challenge, ...publicLocation(request, plain), ...corsHeaders(request) };
  if (!adapter || (result.type === 'refusal' && result.refusal instanceof WebPageRefusal)) return { ...plain, headers };
  const { snapshot, http, target, identity } = request;
  const bytes = http.body?.bytes ?? NO_BODY;
  const body = identity || bytes.length <= MAX_UNPROVEN_BODY_BYTES ? bytes : NO_BODY;
  const raw = {
    method: http.method,
    headers: http.headers,
    body,
    target,
    maxJsonDepth: snapshot.config.limits.json_depth,
  };
  const rendered = adapter.render(raw, noticeOf(result, plain.body));
  return { ...rendered, headers: { ...headers, ...rendered.headers } };
}
