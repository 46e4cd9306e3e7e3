import type { RequestSoFar } from '../admission/request.js';
import { headerValue } from '../core/headers.js';
import { parseJson } from '../core/text.js';
import { a2aOperation } from '../protocols/a2a.js';
import { isPlainObject } from '../protocols/json-body.js';
import { MCP_METHODS } from '../protocols/mcp-methods.js';
import type { Separator } from '../protocols/target.js';
import { templateOf } from './path-templates.js';

/** A larger body is not parsed for the names in it. */
const MAX_PARSED_BYTES = 256 * 1024;
export const MAX_NAMES = 30;
/** Names end up in a config, so none may have a `*`, a `${` or a line break. */
const PLAIN_NAME = /^[A-Za-z_][\w./[\]-]{0,63}$/;

/** A kind of request, without any value. A stored format. */
export interface Shape {
  method: string;
  path: readonly string[];
  protocol?: 'mcp' | 'a2a';
  /** As under a route's `calls`. Absent for a call that does no work. */
  call?: string;
  /** A WebSocket, or a body that was too large to read. */
  stream?: true;
  separators?: readonly Separator[];
  /** The names in the arguments, the body or the query. */
  names: readonly string[];
  count: number;
}

/** A proven name, or what tells apart the callers without one. A stored format. */
export interface Caller {
  name?: string;
  address?: string;
  /** The first word of its `User-Agent`. */
  program?: string;
  /** What it sent in place of a proof. */
  sends?: 'bad_proof' | 'jwt' | 'authorization';
  protocol?: Shape['protocol'];
  count: number;
}

const keysOf = (value: unknown): string[] => (isPlainObject(value) ? Object.keys(value) : []);

function rpcShape({ method, params }: Record<string, unknown>): Pick<Shape, 'protocol' | 'call' | 'names'> | undefined {
  if (typeof method !== 'string') return { protocol: 'mcp', names: [] };
  const operation = a2aOperation(method);
  // Both protocols have `tasks/get` and `tasks/cancel`, and only MCP names the task by `taskId`.
  if (operation && !keysOf(params).includes('taskId'))
    return { protocol: 'a2a', call: operation, names: keysOf(params) };
  const known = MCP_METHODS.get(method);
  if (!known?.doesWork)
    return (known ?? method.startsWith('notifications/')) ? { protocol: 'mcp', names: [] } : undefined;
  const { name, arguments: args } = isPlainObject(params) ? params : {};
  const isNamed = known.namedBy === 'name' && typeof name === 'string' && PLAIN_NAME.test(name);
  return { protocol: 'mcp', call: known.namedBy ? `${method}:${isNamed ? name : '*'}` : method, names: keysOf(args) };
}

function bodyShape({ http: { body, headers } }: RequestSoFar): Pick<Shape, 'protocol' | 'call' | 'names'> {
  const text = body && body.bytes.length <= MAX_PARSED_BYTES ? body.bytes.toString() : '';
  const value = parseJson(text);
  if (isPlainObject(value)) return (value.jsonrpc === '2.0' ? rpcShape(value) : undefined) ?? { names: keysOf(value) };
  const isForm = headerValue(headers, 'content-type')?.startsWith('application/x-www-form-urlencoded');
  return { names: isForm ? fieldNames(new URLSearchParams(text)) : [] };
}

/** A field without a value may be a value itself, as in `?alice`, or base64 with its padding. */
function fieldNames(fields: URLSearchParams): string[] {
  return [...fields].flatMap(([name, value]) => (/^=*$/.test(value) ? [] : name));
}

/** A key with a long number in it is an id. */
const isFieldName = (name: string): boolean => PLAIN_NAME.test(name) && !/\d{4}/.test(name);

export function shapeOf(request: RequestSoFar): Shape {
  const { http, target, unread } = request;
  const { protocol, call, names } = bodyShape(request);
  return {
    method: http.method === 'HEAD' ? 'GET' : http.method,
    path: templateOf(target.segments),
    protocol,
    call,
    stream: unread?.code === 'too_large' || (http.headers.has('upgrade') && unread) ? true : undefined,
    separators: target.separators,
    // A name that is cut from a body would keep the whole body in memory, so the names are copied.
    names: structuredClone(
      [...new Set([...names, ...fieldNames(target.query)])].filter(isFieldName).slice(0, MAX_NAMES),
    ),
    count: 1,
  };
}

function credentialOf({ http, refusal }: RequestSoFar): Caller['sends'] {
  if (refusal?.code.endsWith('_proof')) return 'bad_proof';
  const authorization = headerValue(http.headers, 'authorization');
  if (authorization === undefined) return undefined;
  return /^Bearer eyJ[\w-]+\.[\w-]+\.[\w-]+$/i.test(authorization) ? 'jwt' : 'authorization';
}

/** Returns nothing for a request that passed unread, because its proof was not looked at. */
export function callerOf(request: RequestSoFar, { protocol }: Shape): Caller | undefined {
  const { identity, peer, http, unread } = request;
  if (identity) return { name: identity.name, count: 1 };
  const program = /^[\w.-]{1,40}/.exec(headerValue(http.headers, 'user-agent') ?? '')?.[0];
  return unread ? undefined : { address: peer.address, program, sends: credentialOf(request), protocol, count: 1 };
}
