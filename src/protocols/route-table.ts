import { parseName } from '../core/names.js';
import { badRequest, type Refusal } from '../core/refusal.js';
import { readInbox, readPush, readResponse } from './ipoll.js';
import { parsePattern, PathIndex, type PathMatch } from './path-index.js';
import { readingsOf } from './path-readings.js';
import { acceptsMethod, plainRoute, type Route } from './route.js';
import { lenientSegments, type Target } from './target.js';

const get = (path: string, action: string, read?: Route['read']): Route =>
  plainRoute(action, { methods: ['GET'], path }, read);
const post = (path: string, action: string, read?: Route['read']): Route =>
  plainRoute(action, { methods: ['POST'], path }, read);

export const BUILT_IN_ROUTES: readonly Route[] = [
  get('/api/ains/resolve/{name}', 'ains_resolve'),
  get('/api/cortex/check', 'cortex_check'),
  get('/api/cortex/permissions/{name}', 'cortex_check'),
  post('/api/mux/route/challenge', 'route_challenge'),
  get('/api/ipoll/status', 'ipoll_status'),
  get('/health', 'ipoll_status'),
  get('/api/ipoll/pull/{name}', 'ipoll_pull', readInbox),
  get('/api/ipoll/history/{name}', 'ipoll_pull', readInbox),
  get('/api/ipoll/history', 'ipoll_pull', readInbox),
  get('/api/cortex/holds/{id}', 'hold_read'),
  {
    methods: ['POST'],
    path: '/api/ipoll/push',
    actions: ['ipoll_push', 'ipoll_push_task'],
    read: readPush,
    actionFor: (pollType) => (pollType === 'TASK' ? 'ipoll_push_task' : 'ipoll_push'),
  },
  post('/api/ipoll/respond', 'ipoll_push', readResponse),
  post('/api/snaft/propose', 'snaft_propose'),
  post('/api/snaft/accept/{id}', 'snaft_accept'),
  post('/api/snaft/reject/{id}', 'snaft_accept'),
  post('/api/snaft/close/{id}', 'snaft_accept'),
  get('/api/snaft/incoming', 'snaft_accept'),
  get('/api/snaft/status/{id}', 'snaft_accept'),
  post('/api/cortex/evidence', 'evidence_submit'),
  {
    methods: ['GET'],
    path: '/api/wayback/seals/{name}',
    actions: ['wayback_read', 'wayback_read_other'],
    read: ({ parameters, actor }) => ({
      operation: actor && parseName(parameters.name ?? '') === actor ? 'own' : 'other',
    }),
    actionFor: (whose) => (whose === 'own' ? 'wayback_read' : 'wayback_read_other'),
  },
  post('/api/wayback/seal', 'wayback_seal'),
  get('/api/wayback/**', 'wayback_read_other'),
  post('/api/airlock/run', 'airlock_run'),
  plainRoute('ains_register', { path: '/api/ains/claim/**' }),
];

const BUILT_IN = new PathIndex(BUILT_IN_ROUTES);

export type RouteMatch = PathMatch<Route>;

/** The built-in route that has this path, whatever its method. */
export function reservedBy(segments: readonly string[]): Route | undefined {
  return BUILT_IN.find(segments)?.entry;
}

/** The segments that a route matches by a wildcard. Its literal segments are trusted as the config spells them. */
function wildcardSegments({ path }: Route, segments: readonly string[]): string[] {
  const named = parsePattern(path).map((segment) => segment !== 'rest' && 'literal' in segment);
  return segments.filter((_segment, index) => !named[index]);
}

function ambiguousPath(): Refusal {
  return badRequest('A server could read this path as that of another route. Spell it plainly.');
}

export class RouteTable {
  private readonly builtIn: PathIndex<Route>;
  private readonly reservedBy: typeof reservedBy;
  private readonly configured: PathIndex<Route>;

  /** `replacements` take the place of the built-in routes that have their paths. With `none`, no path is built in. */
  constructor(
    readonly routes: readonly Route[],
    replacements: readonly Route[] | 'none' = [],
  ) {
    this.builtIn = new PathIndex(replacements === 'none' ? [] : [...replacements, ...BUILT_IN_ROUTES]);
    this.reservedBy = replacements === 'none' ? () => undefined : reservedBy;
    this.configured = new PathIndex(routes);
  }

  /** Throws a `Refusal` for a path that some server would route differently: `/pay%20` must not match `/**`. */
  unambiguousMatch(method: string, { path, segments, separators }: Target): RouteMatch | undefined {
    const match = this.matchSegments(method, segments);
    if (!separators) return match;
    const route = match?.entry;
    const refused = separators.find((separator) => !route?.allowInPath?.includes(separator));
    if (!route || refused)
      throw badRequest(`The path must not contain "${refused}", unless its route has allow_in_path.`);
    const beforeRest = segments.slice(0, parsePattern(route.path).length - 1);
    if (beforeRest.some((segment) => /[/;]/.test(segment)))
      throw badRequest('"%2F" and ";" may be only in the part of the path that the route\'s final /** matches.');
    if (readingsOf(path).some((reading) => this.matchSegments(method, reading)?.entry !== route)) throw ambiguousPath();
    return match;
  }

  private matchSegments(method: string, segments: readonly string[]): RouteMatch | undefined {
    const match = this.match(method, segments);
    const lenient = lenientSegments(segments);
    if (!lenient || (match && !lenientSegments(wildcardSegments(match.entry, segments)))) return match;
    const other = this.match(method, lenient)?.entry ?? this.reservedBy(lenient);
    const losesSegments = match !== undefined && lenient.length < segments.length;
    if (other ? other === (match?.entry ?? this.reservedBy(segments)) : !losesSegments) return match;
    throw ambiguousPath();
  }

  /** A built-in path never falls through to a configured route: `PUT /api/ipoll/push` must not match `/**`. */
  match(method: string, segments: readonly string[]): RouteMatch | undefined {
    const accepts = (route: Route): boolean => acceptsMethod(route, method);
    return (
      this.builtIn.find(segments, accepts) ??
      (this.reservedBy(segments) ? undefined : this.configured.find(segments, accepts))
    );
  }
}
