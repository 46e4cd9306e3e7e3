import type { Name } from '../core/names.js';
import { compileConfig, type CompiledConfig } from './compile-config.js';
import { requireHeapFor } from './config-memory.js';
import { isCredentialKey, isPolicyKey, policyHash } from './policy-hash.js';
import { configSchema } from './schema.js';
import { actorEntry } from './vouched-names.js';
import { warningsFor } from './warnings.js';
import { type Problem, readTextFile, YamlFile } from './yaml-file.js';

const MAX_WARNINGS = 100;

/** One immutable version of the config. A request sees exactly one. */
export interface Snapshot extends CompiledConfig {
  /** The policy hash. It identifies this version in receipts and between replicas. */
  hash: string;
  /** The names of the environment variables whose values are part of `hash`. */
  policyVariables: readonly string[];
  /** Each as `file:line: key: cause`. */
  warnings: readonly string[];
}

/** Values that replace the file's, so that one file works both on a laptop and in a pod. */
export type Overrides = Partial<Record<'name' | 'listen' | 'admin' | 'upstream' | 'state', string>>;

/**
 * Throws an `InputError` with the file, line and cause of each problem.
 * The files that the config refers to are added to `referencedFiles`, even if it is refused.
 */
export function parseSnapshot(
  file: string,
  text: string,
  overrides: Overrides = {},
  referencedFiles: string[] = [],
): Snapshot {
  requireHeapFor(file, text);
  return snapshotOf(new YamlFile(file, text), process.env, overrides, referencedFiles);
}

/** For a command that calls no upstream or service, so that whoever approves a payment does not need the bank's key. */
export function parseWithoutCredentials(file: string, text: string, overrides: Overrides = {}): Snapshot {
  requireHeapFor(file, text);
  const source = new YamlFile(file, text);
  const needed = source.variablesUnder((path) => !isCredentialKey(path));
  const unread = source.variablesUnder(() => true).filter((name) => !needed.includes(name));
  const standIns = Object.fromEntries(unread.map((name) => [name, 'not-read-here']));
  return snapshotOf(source, { ...process.env, ...standIns }, overrides, []);
}

function snapshotOf(
  source: YamlFile,
  environment: NodeJS.ProcessEnv,
  overrides: Overrides,
  referencedFiles: string[],
): Snapshot {
  const { file, text } = source;
  const mentioned = source.variablesUnder(isPolicyKey);
  const expanded = source.expand(environment);
  const policyVariables = mentioned.filter((name) => expanded.has(name));
  // Agents that share a config are not replicas of one another.
  if (overrides.name !== undefined) policyVariables.push('CORTEXGATE_NAME');
  const given = Object.entries<string | undefined>(overrides).filter(([, value]) => value !== undefined);
  const config = source.parse(configSchema, Object.fromEntries(given));
  const problems: Problem[] = [];
  const compiled = compileConfig(file, config, (path, message) => problems.push({ path, message }), referencedFiles);
  if (problems.length > 0) throw source.error(problems);
  const warnings = warningsFor(compiled)
    .slice(0, MAX_WARNINGS)
    .map((warning) => source.locate(warning));
  return { ...compiled, hash: policyHash(text, policyVariables), policyVariables, warnings };
}

export function loadSnapshot(file: string, overrides: Overrides = {}): Snapshot {
  return parseSnapshot(file, readTextFile(file), overrides);
}

export function servesRecipient({ config }: Snapshot, recipient: Name): boolean {
  return recipient === config.name || config.also_serves.includes('*') || config.also_serves.includes(recipient);
}

export function ownerOf(snapshot: Snapshot, actor: Name): Name | undefined {
  return actorEntry(snapshot, actor)?.owner;
}
