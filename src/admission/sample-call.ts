import type { Snapshot } from '../config/snapshot.js';
import { badRequest, Refusal } from '../core/refusal.js';
import { isJson, quoted } from '../core/text.js';
import { MCP_METHODS } from '../protocols/mcp-methods.js';
import { type Call, type Route, routeName } from '../protocols/route.js';
import { parseTarget } from '../protocols/target.js';

/** An MCP or A2A call as a person writes it, for advice and for `policy test`. */
export interface NamedCall {
  /** As under a route's `calls`: `tools/call:refund`, or `SendMessage`. */
  call: string;
  /** JSON text. */
  args?: string;
  /** A route's path, or `service:path`. It is needed only if several routes have the call. */
  route?: string;
}

/** The request that a client would send for a call. */
export interface SampleCall {
  route: Route;
  service: string | undefined;
  method: 'POST';
  target: string;
  body: Buffer;
}

const baseOf = (path: string): string => path.replace(/\/\*\*$/, '').replace(/\/$/, '');
const targetOf = ({ path }: Route): string => baseOf(path).replace(/[{}]/g, '') || '/';
const nameOf = (route: Route): string => routeName({ ...route, path: baseOf(route.path) || '/' });

function uncovered(call: string): Refusal {
  return new Refusal('no_route', `No MCP or A2A route here has an entry that covers ${quoted(call)}.`);
}

/** The arguments stay text, so that the route reads their numbers and keys as they were written. */
function messageFor(call: string, args?: { text: string; at: readonly string[] }): Buffer {
  const [method = '', name] = call.split(/:(.*)/s);
  const { namedBy } = MCP_METHODS.get(method) ?? {};
  if (name !== undefined && !namedBy) throw uncovered(call);
  const members = namedBy && name !== undefined ? [`"${namedBy}":${JSON.stringify(name)}`] : [];
  const key = args?.at[1];
  if (args && key) members.push(`"${key}":${args.text}`);
  const params = args && !key ? args.text : `{${members.join(',')}}`;
  return Buffer.from(`{"jsonrpc":"2.0","id":1,"method":${JSON.stringify(method)},"params":${params}}`);
}

function readOn({ config }: Snapshot, route: Route, call: string): Call {
  return route.read({
    method: 'POST',
    target: parseTarget(targetOf(route), { separators: true }),
    headers: new Map(),
    body: messageFor(call),
    parameters: {},
    actor: undefined,
    maxJsonDepth: config.limits.json_depth,
  });
}

export function requireJsonArguments(args: string | undefined): void {
  if (args !== undefined && !isJson(args)) throw badRequest('args must be JSON, as in {"amount": 20}.');
}

/** Looks among `routes`. Throws a `Refusal`: `no_route` if none has the call, and `bad_request` if several do. */
export function sampleCall(snapshot: Snapshot, routes: readonly Route[], given: NamedCall): SampleCall {
  const { call, args, route: wanted } = given;
  requireJsonArguments(args);
  const isWanted = (route: Route): boolean => wanted === undefined || baseOf(nameOf(route)) === baseOf(wanted);
  const candidates = routes.filter((route) => route.adapter && isWanted(route));
  if (candidates.length === 0 && wanted !== undefined)
    throw new Refusal('no_route', `${quoted(wanted)} is not an MCP or A2A route here.`);
  const found = candidates
    .map((route) => ({ route, read: readOn(snapshot, route, call) }))
    .filter(({ route, read }) => route.actionFor(read.operation) !== undefined);
  const names = [...new Set(found.map(({ route }) => nameOf(route)))];
  if (names.length > 1) throw badRequest(`Several routes have ${quoted(call)}. Name one: ${names.join(', ')}.`);
  if (!found[0]) throw uncovered(call);
  const { route, read } = found[0];
  const body = messageFor(call, args === undefined ? undefined : { text: args, at: read.argumentsAt ?? [] });
  return { route, service: route.service, method: 'POST', target: targetOf(route), body };
}
