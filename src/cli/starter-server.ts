import { InputError } from '../core/input-error.js';
import type { OfferedTool } from '../tools/mcp/server-offer.js';

export const SERVER_PATH = '/mcp';
export const SERVER_ACTION = 'mcp_use';

/** Any other name might be read as a pattern, or hide what it is from the config's reader. */
const PLAIN_NAME = /^[\w./:-]{1,128}$/;

/** An MCP server that `init` is given: `keys` are those of its route that lead to it, each with its value as YAML. */
export interface StarterServer {
  keys: Record<string, string>;
  tools: readonly OfferedTool[];
}

export interface ServerFlags {
  env?: string[];
  header?: string[];
}

const flowList = (items: string[]): string => `[${items.join(', ')}]`;
const flowMap = (entries: [string, string][]): string =>
  `{ ${[...new Map(entries)].map((entry) => entry.map((text) => JSON.stringify(text)).join(': ')).join(', ')} }`;
/** The config would otherwise read `${NAME}` from the environment. */
const literal = (text: string): string => text.replaceAll('${', () => '$${');

function variableOf(flag: string): [string, string] {
  const [, name, value] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(flag) ?? [];
  if (name === undefined) throw new InputError('--env: give NAME=value, or NAME to pass on that variable');
  if (value === undefined && process.env[name] === undefined) throw new InputError(`--env: ${name} is not set`);
  return [name, value === undefined ? `\${${name}}` : literal(value)];
}

function headerOf(flag: string): [string, string] {
  const [, name, value = ''] = /^([^:]+):(.*)$/s.exec(flag) ?? [];
  if (name === undefined) throw new InputError('--header: give it as "Name: value"');
  return [name.trim(), value.trim()];
}

/** `words` are a server's URL, or its command. */
export function serverKeys(words: string[], { env, header }: ServerFlags): StarterServer['keys'] {
  const [first = '', ...rest] = words;
  if (/^https?:\/\//i.test(first.trim())) {
    if (rest.length > 0) throw new InputError("give a server's URL alone, or its command after --");
    if (env) throw new InputError('--env is for a command; a server at a URL takes --header');
    const upstream = JSON.stringify(first.trim());
    return header ? { upstream, upstream_headers: flowMap(header.map(headerOf)) } : { upstream };
  }
  if (header) throw new InputError('--header is for a URL; a command takes --env');
  const command = flowList(words.map((word) => JSON.stringify(literal(word))));
  return env ? { command, env: flowMap(env.map(variableOf)) } : { command };
}

/** The names by effect. A name that is listed twice is allowed only if both say that they are read-only. */
export function sortTools(tools: readonly OfferedTool[]): Record<'allow' | 'ask' | 'unlisted', string[]> {
  const names = [...new Set(tools.map(({ name }) => name))];
  const writing = new Set(tools.flatMap(({ name, readOnly }) => (readOnly ? [] : name)));
  const plain = names.filter((name) => PLAIN_NAME.test(name));
  return {
    allow: plain.filter((name) => !writing.has(name)),
    ask: plain.filter((name) => writing.has(name)),
    unlisted: names.filter((name) => !PLAIN_NAME.test(name)),
  };
}

function toolEntries(comment: string, names: string[], effect: string): string {
  const lines = [`# ${comment}`, ...names.map((name) => `'tools/call:${name}': ${effect}`)];
  return names.length > 0 ? lines.map((line) => `        ${line}\n`).join('') : '';
}

/** The keys that `init` turns on for every MCP route. */
export const MCP_GUARDS = `      # Lists leave out what the caller would be refused.
      filter_lists: true
      # A tool that appears or changes is withheld until an operator accepts it. See: cortexgate tools list
      pin_tools: true
      # A task belongs to the actor that made it.
      own_tasks: true`;

/** The end of a starter config's `policy` block, with an entry for each of the server's tools. */
export function serverPolicy({ keys, tools }: StarterServer): string {
  const { allow, ask } = sortTools(tools);
  const entries =
    toolEntries(
      "The server marks these read-only. That is the server's own word: nothing has checked it.",
      allow,
      'allow',
    ) + toolEntries('These may change something, so each call waits for approval.', ask, 'ask');
  return `  intents:
    # It has the default floor, so a caller needs a relation that covers it.
    ${SERVER_ACTION}: {}

  routes:
    - path: ${SERVER_PATH}
      protocol: mcp
${Object.entries(keys)
  .map(([key, value]) => `      ${key}: ${value}\n`)
  .join('')}      action: ${SERVER_ACTION}
${MCP_GUARDS}
      # Each is allow, report, ask or deny. Check the names with: cortexgate policy validate --live
      calls:
${entries}        # Any tool that comes later.
        'tools/call:*': ask
        'tasks/*': allow
        'resources/read:*': allow
        'resources/subscribe:*': allow
        'prompts/get:*': allow
`;
}
