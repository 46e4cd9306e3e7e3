// Generates the config file of a gateway under test.
import { stringify } from 'yaml';
import type { Sender } from '../src/tools/load/workload.js';
import { AGENT, caller, DEFAULT_SIZE, publicKeyOf } from './actors.js';

export interface ConfigOptions {
  actors?: number;
  routes?: number;
  /** Further actors, which get no relation. */
  strangers?: Sender[];
  /** Name patterns, which get a relation. */
  patterns?: string[];
  /** Further entries under `policy.intents`. */
  intents?: object;
  /** Top-level config keys. The rest keep their defaults, so receipts, replay memory, metrics and logs are on. */
  settings?: object;
  /** Keys of `policy`, in place of the generated ones. */
  policy?: object;
}

const RELATION = `    relation:\n      intents:\n        - '*'\n`;

export const actorYaml = (sender: Sender, related = true): string =>
  `  ${sender.name}:\n    public_key: ed25519:${publicKeyOf(sender)}\n` + (related ? RELATION : '');

/** The actors come last, so that the output of `actorYaml` can be appended to the file. */
export function configYaml(upstream: string, options: ConfigOptions): string {
  const { actors = DEFAULT_SIZE.actors, strangers = [], patterns = [], settings } = options;
  const routes = Array.from({ length: options.routes ?? DEFAULT_SIZE.routes }, (_, index) => ({
    method: 'POST',
    path: `/tools/tool-${index}/runs/{id}`,
    action: `tool_${index}`,
  }));
  const intents = Object.fromEntries(routes.map(({ action }) => [action, { required_posture: '#24358' }]));
  const policy = { waive_timing: true, intents: { ...intents, ...options.intents }, routes, ...options.policy };
  return [
    stringify({ name: AGENT, upstream, listen: '127.0.0.1:0', admin: '127.0.0.1:0', ...settings, policy }),
    'actors:\n',
    ...patterns.map((pattern) => `  '${pattern}':\n${RELATION}`),
    ...strangers.map((stranger) => actorYaml(stranger, false)),
    Array.from({ length: actors }, (_, index) => actorYaml(caller(index))).join(''),
  ].join('');
}
