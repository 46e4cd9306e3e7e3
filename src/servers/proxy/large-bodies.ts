import type { Permit } from '../../admission/permit.js';
import type { RequestSoFar } from '../../admission/request.js';
import { peekRpc } from '../../protocols/json-rpc.js';
import { isRead } from '../../protocols/route.js';
import { isLargeBody } from '../../upstream/request-body.js';

/** An admitted request, as it is kept until its response ends. */
export interface Forwarded {
  permit: Permit;
  /** Enough of the request to report a failure in the caller's protocol. */
  request: RequestSoFar;
  /** Present for a large body. Call it once the agent has the body: it drops the last reference to those bytes. */
  dropBody?: () => void;
}

/** The id and the method of a JSON-RPC call, as a body of their own. */
function envelopeOf({ http, target, snapshot, route }: RequestSoFar, body: Buffer): Buffer {
  if (!route?.adapter) return Buffer.alloc(0);
  const maxJsonDepth = snapshot.config.limits.json_depth;
  const { id, method = null } = peekRpc({ method: http.method, headers: http.headers, body, target, maxJsonDepth });
  const text = `{${id === undefined ? '' : `"id":${id},`}"method":${JSON.stringify(method)}}`;
  // `Buffer.from` would share a slab of Node's pool, and keep all of it alive.
  return Buffer.alloc(Buffer.byteLength(text), text);
}

function noDigest(): never {
  throw new Error('the body of this call was dropped once the agent had it');
}

/** An agent may take minutes to respond, so a large body is not kept that long. A read keeps its body for a retry. */
export function forwardedOf(permit: Permit): Forwarded {
  const { request, body } = permit;
  if (!body || !isLargeBody(body) || isRead(permit.method)) return { permit, request };
  const bytes = envelopeOf(request, body);
  if (isLargeBody(bytes)) return { permit, request };
  const { http, call } = request;
  const kept = {
    ...request,
    http: { ...http, body: undefined },
    call: call?.awaited ? { ...call, awaited: { id: call.awaited.id, digest: noDigest } } : call,
  };
  const copy = { ...permit, request: kept };
  return {
    permit: copy,
    request: { ...kept, http: { ...http, body: { bytes, sha256: http.body?.sha256 ?? '' } } },
    dropBody: () => (copy.body = Buffer.alloc(0)),
  };
}
