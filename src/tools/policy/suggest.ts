import type { Snapshot } from '../../config/snapshot.js';
import { CARD_PATHS } from '../../protocols/a2a-paths.js';
import { isRead } from '../../protocols/route.js';
import type { Separator } from '../../protocols/target.js';
import { pathOf, VALUE } from '../../traffic/path-templates.js';
import type { Caller, Shape } from '../../traffic/shapes.js';

/** The intents that suggested routes use. Each has the default floor, so a caller needs a relation that covers it. */
export const SUGGESTED_INTENTS = {
  http_read: { effect: 'allow' },
  http_write: { effect: 'ask' },
  mcp_use: {},
  a2a_use: {},
} as const;

/** Traffic cannot show what a tool does, so this goes by the first word of its name. */
const READING_CALL =
  /^(?:tools\/call:(?:get|list|read|search|find|look_?up|describe|show|count)(?:$|[_./A-Z-])|(?:resources|prompts|skills)\/|tasks\/(?:get|result)$|(?:Get|List|SubscribeTo)Tasks?$|GetExtendedAgentCard$)/;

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

function plainRoute({ method, path, stream, separators, names, count }: Shape): SuggestedRoute {
  const reads = isRead(method) || method === 'OPTIONS';
  // A WebSocket opens with a GET, and can then do anything.
  const action = reads && !stream ? 'http_read' : 'http_write';
  const onHold = reads || stream ? undefined : 'wait';
  return {
    keys: { method, path: pathOf(path), action, on_hold: onHold, stream, allow_in_path: separators },
    calls: [],
    comment:
      seen(count, names) + (stream ? '. A stream cannot wait for approval, so give it an action that allows it' : ''),
  };
}

function suggestedCall({ call = '', names, count }: Shape): SuggestedCall {
  return { entry: call, effect: READING_CALL.test(call) ? 'allow' : 'ask', comment: seen(count, names) };
}

/** `shapes` are all that was seen at one path of an MCP or A2A server. */
function protocolRoute(snapshot: Snapshot, shapes: Shape[], { path, protocol = 'mcp' }: Shape): SuggestedRoute[] {
  const route = snapshot.routes.match('POST', path)?.entry;
  if (route && !route.adapter) return [];
  const calls = shapes.filter(({ call }) => call && route?.actionFor(call) === undefined).map(suggestedCall);
  if (route && calls.length === 0) return [];
  return [
    {
      keys: { path: pathOf(path), protocol, action: `${protocol}_use` },
      index: route && snapshot.routes.routes.indexOf(route),
      calls: calls.sort((one, other) => one.entry.localeCompare(other.entry)),
      comment: seen(shapes.reduce((sum, { count }) => sum + count, 0)),
    },
  ];
}

/** The first match wins, so a name must come before a value at the same place, and both before `/**`. */
function inMatchingOrder(one: Shape, other: Shape): number {
  const key = ({ path, method }: Shape): string =>
    `${path.join(' ').replaceAll(VALUE, '\ufffd').replace('**', '\ufffe')}\0${method}`;
  return key(one) < key(other) ? -1 : 1;
}

/** The routes and calls that would carry what the config does not. */
export function suggestRoutes(snapshot: Snapshot, all: readonly Shape[]): SuggestedRoute[] {
  const shapes = all.toSorted(inMatchingOrder);
  const at = ({ path }: Shape): string => path.join('/');
  // A call names its protocol more surely than a response or a notification does.
  const servers = new Map(
    [...shapes.filter(({ protocol }) => protocol), ...shapes.filter(({ call }) => call)].map((shape) => [
      at(shape),
      shape,
    ]),
  );
  const hasCard = [...servers.values()].some(({ protocol }) => protocol === 'a2a');
  return shapes.flatMap((shape) => {
    const server = servers.get(at(shape));
    if (server)
      return server === shape
        ? protocolRoute(
            snapshot,
            shapes.filter((each) => at(each) === at(shape)),
            server,
          )
        : [];
    const isCovered =
      snapshot.routes.match(shape.method, shape.path) ?? (hasCard && CARD_PATHS.includes(pathOf(shape.path)));
    return isCovered ? [] : plainRoute(shape);
  });
}

/** What a caller without a proof could use to get one. */
export function wayToSign({ sends, protocol, program = '' }: Caller): string {
  if (sends === 'bad_proof') return 'It signs, but the proof fails. Check its key and clock: cortexgate actors list';
  if (sends === 'jwt') return "It sends a JWT, so it needs no change: list the token's issuer under issuers";
  if (protocol === 'mcp') return 'It speaks MCP: have it start cortexgate connect, which signs for it';
  if (program === 'Mozilla')
    return 'It is a browser, which cannot sign: open its routes, or have it send a bearer token';
  if (/^(?:node|undici|axios)/i.test(program)) return "It runs on Node.js: use the library's signingFetch";
  return 'Have the gateway sign for it on its machine: see "outbound" in docs/http.md';
}
