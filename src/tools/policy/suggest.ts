import type { Snapshot } from '../../config/snapshot.js';
import { CARD_PATHS } from '../../protocols/a2a-paths.js';
import { isRead, type Route } from '../../protocols/route.js';
import type { Separator } from '../../protocols/target.js';
import { pathOf, REST, VALUE } from '../../traffic/path-templates.js';
import type { Shape } from '../../traffic/shapes.js';
import { mergeShapes } from '../../traffic/summary.js';

/** The intents that suggested routes use. Each has the default floor, so a caller needs a relation that covers it. */
export const SUGGESTED_INTENTS = {
  http_read: { effect: 'allow' },
  http_write: { effect: 'ask' },
  mcp_use: {},
  a2a_use: {},
} as const;

/** Traffic cannot show what a tool does, so this goes by the first word of its name. */
const READING_TOOL = /^tools\/call:(?:get|list|read|search|find|look_?up|describe|show|count)(?:$|[_./A-Z-])/;
const READING_MCP_METHOD = /^(?:resources|prompts|skills)\/|^tasks\/(?:get|result)$/;
const READING_A2A_METHOD = /^(?:(?:Get|List|SubscribeTo)Tasks?|GetExtendedAgentCard)$/;

export interface SuggestedCall {
  entry: string;
  effect: 'allow' | 'ask';
  comment: string;
}

export interface SuggestedRoute {
  /** The keys of a new route. */
  keys: {
    method?: string;
    path: string;
    protocol?: string;
    action: keyof typeof SUGGESTED_INTENTS;
    on_hold?: 'wait';
    stream?: true;
    allow_in_path?: readonly Separator[];
  };
  /** Its place under `policy.routes`, if the config has the route already and lacks only calls. */
  index?: number;
  calls: SuggestedCall[];
  comment: string;
}

function seen(count: number, names: readonly string[] = []): string {
  return `${count} seen${names.length > 0 ? `, with ${names.join(', ')}` : ''}`;
}

const onlyReads = ({ method }: Shape): boolean => isRead(method) || method === 'OPTIONS';
const total = (shapes: readonly Shape[]): number => shapes.reduce((sum, { count }) => sum + count, 0);

function plainRoute(shape: Shape): SuggestedRoute {
  const { method, path, stream, separators, names, count } = shape;
  const reads = onlyReads(shape);
  // A WebSocket opens with a GET, and can then do anything.
  const action = reads && !stream ? 'http_read' : 'http_write';
  const warnings = [
    stream && 'A stream cannot wait for approval, so give it an action that allows it',
    path.at(-1) === REST && `It matches every other ${method} below this path too`,
  ];
  const onHold = reads || stream ? undefined : 'wait';
  return {
    keys: { method, path: pathOf(path), action, on_hold: onHold, stream, allow_in_path: separators },
    calls: [],
    comment: [seen(count, names), ...warnings].filter(Boolean).join('. '),
  };
}

function suggestedCall({ call = '', names, count }: Shape): SuggestedCall {
  const reads = [READING_TOOL, READING_MCP_METHOD, READING_A2A_METHOD].some((pattern) => pattern.test(call));
  return { entry: call, effect: reads ? 'allow' : 'ask', comment: seen(count, names) };
}

/** All that was seen at one path. */
interface SeenAtPath {
  path: readonly string[];
  shapes: Shape[];
}

/** Routes ignore letter case, so `/Pay` and `/pay` are one path. It is spelled as its most frequent shape has it. */
function groupByPath(shapes: readonly Shape[]): SeenAtPath[] {
  const groups = new Map<string, SeenAtPath>();
  for (const shape of shapes.toSorted((one, other) => other.count - one.count)) {
    // The first match wins, so by this key a name comes before a value at the same place, and both before `/**`.
    const key = shape.path.join(' ').toLowerCase().replaceAll(VALUE, '\ufffd').replace(REST, '\ufffe');
    const group = groups.get(key) ?? { path: shape.path, shapes: [] };
    group.shapes.push({ ...shape, path: group.path });
    groups.set(key, group);
  }
  return [...groups].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, group]) => group);
}

/**
 * The protocol of the server at a path, if most writes there speak it. Its route admits a DELETE and some calls without
 * asking, so a stray JSON-RPC request must not turn an ordinary path into one.
 */
function protocolAt({ path, shapes }: SeenAtPath): Shape['protocol'] {
  const rpc = shapes.filter((shape) => shape.protocol && !onlyReads(shape));
  if (path.at(-1) === REST || total(rpc) <= total(plainWrites(shapes))) return undefined;
  // A response or a notification does not show its protocol, so only calls count.
  const callsOf = (protocol: string): number => total(rpc.filter((shape) => shape.call && shape.protocol === protocol));
  return callsOf('a2a') > callsOf('mcp') ? 'a2a' : 'mcp';
}

function plainWrites(shapes: readonly Shape[]): Shape[] {
  return shapes.filter((shape) => !shape.protocol && !onlyReads(shape));
}

/** The calls of `protocol` for which `route` has no entry. */
function missingCalls(shapes: readonly Shape[], protocol: string, route?: Route): SuggestedCall[] {
  return mergeShapes(shapes.map((shape) => ({ ...shape, method: 'POST' })))
    .filter((shape) => shape.protocol === protocol && shape.call && route?.actionFor(shape.call) === undefined)
    .map(suggestedCall)
    .sort((one, other) => one.entry.localeCompare(other.entry));
}

function protocolRoute({ path, shapes }: SeenAtPath, protocol: 'mcp' | 'a2a', route?: Route): SuggestedRoute {
  // MCP clients end a session with a DELETE.
  const others = total(plainWrites(shapes).filter(({ method }) => method !== 'DELETE'));
  return {
    keys: { path: pathOf(path), protocol, action: `${protocol}_use` },
    calls: missingCalls(shapes, protocol, route),
    comment: seen(total(shapes)) + (others > 0 ? `. ${others} were other writes, so check the protocol` : ''),
  };
}

function routesAt(snapshot: Snapshot, seenAtPath: SeenAtPath, coversCard: boolean): SuggestedRoute[] {
  const { path, shapes } = seenAtPath;
  const route = snapshot.routes.match('POST', path)?.entry;
  const index = route ? snapshot.routes.routes.indexOf(route) : -1;
  const configured = snapshot.config.policy.routes[index]?.protocol;
  if (configured) {
    const suggested = { ...protocolRoute(seenAtPath, configured, route), index };
    return suggested.calls.length > 0 ? [suggested] : [];
  }
  const protocol = route ? undefined : protocolAt(seenAtPath);
  if (protocol) return [protocolRoute(seenAtPath, protocol)];
  if (coversCard && CARD_PATHS.includes(pathOf(path))) return [];
  return mergeShapes(shapes.map((shape) => ({ ...shape, protocol: undefined, call: undefined })))
    .filter(({ method }) => !snapshot.routes.match(method, path))
    .sort((one, other) => one.method.localeCompare(other.method))
    .map(plainRoute);
}

/** The routes and calls that would carry what the config does not. */
export function suggestRoutes(snapshot: Snapshot, shapes: readonly Shape[]): SuggestedRoute[] {
  const paths = groupByPath(shapes);
  // An A2A route brings the routes of the agent card with it.
  const coversCard = paths.some((seenAtPath) => protocolAt(seenAtPath) === 'a2a');
  return paths.flatMap((seenAtPath) => routesAt(snapshot, seenAtPath, coversCard));
}
