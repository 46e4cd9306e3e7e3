import { type Destination, destinationFor } from '../../config/destinations.js';
import type { Snapshot } from '../../config/snapshot.js';
import { type KeyPath, type Problem, readTextFile, YamlFile } from '../../config/yaml-file.js';
import { InputError } from '../../core/input-error.js';
import { CallTable } from '../../protocols/call-table.js';
import { type Offer, offerOf } from './server-offer.js';

const MAX_NAMES_SHOWN = 20;
const KINDS = { 'tools/call': 'tool', 'prompts/get': 'prompt' } as const;

type Method = keyof typeof KINDS;

export interface LiveServer {
  route: string;
  tools: number;
  /** The tools that no name or pattern under `calls` matches. */
  unnamed: string[];
}

export interface LiveReport {
  servers: LiveServer[];
  /** Each as `file:line: key: cause`. */
  problems: string[];
}

/** An entry of `calls` matches a name if the gateway would use it, were it the only entry. */
function matcher(method: Method, entry: string): (name: string) => boolean {
  const methods = new Map([[method, { doesWork: true, namedBy: 'name' } as const]]);
  const table = new CallTable(methods, '', new Map([[entry, entry]]));
  return (name) => table.actionsFor(`${method}:${name}`).length > 0;
}

function compare(method: Method, entries: string[], names: string[]): { unmatched: string[]; unnamed: string[] } {
  const named = entries.filter((entry) => entry.startsWith(`${method}:`) && entry !== `${method}:*`);
  const matchers = new Map(named.map((entry) => [entry, matcher(method, entry)]));
  return {
    unmatched: [...matchers].flatMap(([entry, matches]) => (names.some(matches) ? [] : entry)),
    unnamed: names.filter((name) => ![...matchers.values()].some((matches) => matches(name))),
  };
}

function someOf(names: string[]): string {
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
  return names.slice(0, MAX_NAMES_SHOWN).join(', ') + more;
}

/** The problems have paths within the route. */
function checkCalls(entries: string[], { tools, prompts }: Offer): { problems: Problem[]; unnamed: string[] } {
  const compared = {
    'tools/call': compare(
      'tools/call',
      entries,
      tools.map(({ name }) => name),
    ),
    'prompts/get': compare('prompts/get', entries, prompts),
  };
  const problems = (Object.keys(KINDS) as Method[]).flatMap((method) => {
    const { unmatched, unnamed } = compared[method];
    const hint = unnamed.length > 0 ? `; those without an entry are ${someOf(unnamed)}` : '';
    return unmatched.map((entry) => ({
      path: ['calls', entry],
      message: `the server has no such ${KINDS[method]}${hint}`,
    }));
  });
  return { problems, unnamed: compared['tools/call'].unnamed };
}

interface McpRoute {
  /** As the report names it. */
  name: string;
  /** Its place in the config. */
  at: KeyPath;
  path: string;
  entries: string[];
  destination: Destination;
}

/** The config's own MCP routes, and those of the services that the agent calls. */
function mcpRoutes(snapshot: Snapshot): McpRoute[] {
  const { policy, outbound } = snapshot.config;
  const tables = [
    { prefix: '', at: ['policy'], given: policy.routes, compiled: snapshot },
    ...[...snapshot.services].map(([name, compiled]) => {
      const given = outbound?.services.get(name)?.routes ?? [];
      return { prefix: `/services/${name}`, at: ['outbound', 'services', name], given, compiled };
    }),
  ];
  return tables.flatMap(({ prefix, at, given, compiled }) =>
    given.flatMap(({ path, protocol, calls }, index) => {
      const destination = destinationFor(compiled.destinations, compiled.routes.routes[index]);
      if (protocol !== 'mcp' || !destination) return [];
      return { name: prefix + path, at: [...at, 'routes', index], path, entries: [...calls.keys()], destination };
    }),
  );
}

/** Asks the server of each MCP route for its tools and prompts, and finds the entries of `calls` that match none. */
export async function checkLive(snapshot: Snapshot): Promise<LiveReport> {
  const source = new YamlFile(snapshot.file, readTextFile(snapshot.file));
  const report: LiveReport = { servers: [], problems: [] };
  for (const { name, at, path, entries, destination } of mcpRoutes(snapshot)) {
    const locate = (problem: Problem): string => source.locate({ ...problem, path: [...at, ...problem.path] });
    try {
      const offer = await offerOf(snapshot, destination, path.replace(/\/\*\*$/, ''));
      const { problems, unnamed } = checkCalls(entries, offer);
      report.problems.push(...problems.map(locate));
      report.servers.push({ route: name, tools: offer.tools.length, unnamed });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const [message = '', ...output] = error.message.split('\n');
      report.problems.push(locate({ path: [], message }), ...output);
    }
  }
  return report;
}
