import type { Name } from '../core/names.js';
import { isPlainObject } from '../protocols/json-body.js';
import { compileConfig, type CompiledConfig } from './compile-config.js';
import { isPolicyKey, policyHash, standInFor } from './policy-hash.js';
import { configSchema } from './schema.js';
import { actorEntry } from './vouched-names.js';
import { warningsFor } from './warnings.js';
import { type KeyPath, type Problem, readTextFile, YamlFile } from './yaml-file.js';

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
  return snapshotOf(new YamlFile(file, text), overrides, referencedFiles);
}

/**
 * For a command that reads the policy, and reaches no upstream, service, store or webhook. It needs none of their
 * variables, except those under the top-level keys that it `uses`.
 */
export function parseWithoutCredentials(
  file: string,
  text: string,
  overrides: Overrides = {},
  uses: readonly PropertyKey[] = [],
): Snapshot {
  const standIn = (path: KeyPath): string | undefined => (uses.includes(path[0] ?? '') ? undefined : standInFor(path));
  return snapshotOf(new YamlFile(file, text), overrides, [], standIn);
}

/** The top-level keys of a file's data, with the overrides in place of theirs. */
export function withOverrides(data: unknown, overrides: Overrides): unknown {
  const given = Object.entries<string | undefined>(overrides).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, value] as const],
  );
  return isPlainObject(data) ? { ...data, ...Object.fromEntries(given) } : data;
}

export function snapshotOf(
  source: YamlFile,
  overrides: Overrides,
  referencedFiles: string[],
  standIn?: (path: KeyPath) => string | undefined,
): Snapshot {
  const { file, text } = source;
  const read = new Set<string>();
  const onRead = (name: string, path: KeyPath): void => {
    if (isPolicyKey(path)) read.add(name);
  };
  const data = source.expand(source.data, { standIn, onRead });
  const config = source.parse(configSchema, withOverrides(data, overrides));
  const policyVariables = [...read].sort();
  // Agents that share a config are not replicas of one another.
  if (overrides.name !== undefined) policyVariables.push('CORTEXGATE_NAME');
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
