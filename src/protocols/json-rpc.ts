import { badRequest, orRefusal, Refusal } from '../core/refusal.js';
import type { RawRequest, Notice, RenderedResponse } from './adapter.js';
import { parseWithNumbersAsText } from './canonical-json.js';
import { isPlainObject, type JsonObject, readJsonObject } from './json-body.js';
import { requireNotInQuery } from './key-spelling.js';
import { UnknownTask } from './task-ids.js';

/** An id as JSON text, because a JavaScript number cannot hold every integer that a client may use. */
export type RpcId = string & { readonly isJsonText: true };

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  sessionNotFound: -32001,
  headerMismatch: -32020,
  // The gateway's own codes lie outside JSON-RPC's reserved range, because MCP and A2A assign the codes within it.
  refused: -31000,
  held: -31001,
} as const;

/** The largest body of an unproven caller that the gateway parses to find the id for its error response. */
export const MAX_UNPROVEN_BODY_BYTES = 64 * 1024;

/** A `bad_request` for which JSON-RPC has a more exact code. */
export class RpcRefusal extends Refusal {
  constructor(
    readonly rpcCode: number,
    reason: string,
  ) {
    super('bad_request', reason);
  }
}

/** A request, a notification (no id) or a response (no method). */
export interface RpcMessage {
  id?: RpcId;
  method?: string;
  params?: JsonObject;
}

/** Returns nothing unless `parsed` is a string or an integer. `keys` lead to it in the body, which must be valid JSON. */
export function rpcIdOf(parsed: unknown, body: Buffer, ...keys: string[]): RpcId | undefined {
  if (typeof parsed === 'string' || Number.isSafeInteger(parsed)) return JSON.stringify(parsed) as RpcId;
  if (typeof parsed !== 'number' || Math.abs(parsed) <= Number.MAX_SAFE_INTEGER) return undefined;
  let written = parseWithNumbersAsText(new TextDecoder().decode(body));
  for (const key of keys) written = isPlainObject(written) ? written[key] : undefined;
  return typeof written === 'string' ? (written as RpcId) : undefined;
}

function envelopeOf({ body, headers, maxJsonDepth }: RawRequest): JsonObject {
  try {
    return readJsonObject(body, headers, maxJsonDepth);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== 'bad_request') throw error;
    if (error.cause) throw new RpcRefusal(RPC_CODES.parseError, error.reason);
    const isBatch = /^\s*\[/.test(body.toString('utf8', 0, 256));
    throw isBatch ? badRequest('Batches are not accepted. Send one message in each request.') : error;
  }
}

export function readRpc(request: RawRequest): RpcMessage {
  const envelope = envelopeOf(request);
  requireNotInQuery(request.target.query, ['jsonrpc', 'method', 'params']);
  if (envelope.field('jsonrpc') !== '2.0') throw badRequest('jsonrpc must be "2.0".');
  const [given, method, params] = [envelope.field('id'), envelope.text('method'), envelope.object('params')];
  const outcomes = ['result', 'error'].filter((key) => envelope.field(key) !== undefined).length;
  if (outcomes + (method === undefined ? 0 : 1) !== 1)
    throw badRequest('A message has exactly one of method, result and error.');
  if (method === undefined) return {};
  const id = rpcIdOf(given, request.body, 'id');
  if (given !== undefined && id === undefined) throw badRequest('id must be a string or an integer.');
  return { id, method, params };
}

/** Reads what it can of a request that may be malformed. It never refuses. */
export function peekRpc(request: RawRequest): { id?: RpcId; method?: unknown; params?: unknown } {
  const envelope = orRefusal(() => readJsonObject(request.body, request.headers, request.maxJsonDepth));
  if (envelope instanceof Refusal) return {};
  const { id, method, params } = envelope.value;
  return { id: method === undefined ? undefined : rpcIdOf(id, request.body, 'id'), method, params };
}

function rpcCodeOf(refusal: Refusal | undefined): number {
  if (!refusal) return RPC_CODES.held;
  if (refusal instanceof RpcRefusal || refusal instanceof UnknownTask) return refusal.rpcCode;
  if (refusal.code === 'no_route') return RPC_CODES.methodNotFound;
  if (refusal.status === 400 || refusal.status === 415) return RPC_CODES.invalidRequest;
  return refusal.status >= 500 ? RPC_CODES.internalError : RPC_CODES.refused;
}

/** A hold or a policy refusal is sent with status 200: clients treat any other as a transport failure, and hide it. */
export function isPolicyOutcome({ refusal }: Notice): boolean {
  return !refusal || refusal instanceof UnknownTask || [403, 409, 429].includes(refusal.status);
}

/** A response as one line of JSON text. */
export function rpcResponse(id: RpcId | undefined, outcome: { result: object } | { error: object }): string {
  return `{"jsonrpc":"2.0","id":${id ?? 'null'},${JSON.stringify(outcome).slice(1)}\n`;
}

export function rpcError(id: RpcId | undefined, notice: Notice): RenderedResponse & { body: string } {
  const { refusal, text, detail } = notice;
  return {
    status: !refusal || (id !== undefined && isPolicyOutcome(notice)) ? 200 : refusal.status,
    body: rpcResponse(id, { error: { code: rpcCodeOf(refusal), message: text, data: detail } }),
  };
}
