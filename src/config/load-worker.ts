import { deserialize, serialize } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { InputError } from '../core/input-error.js';
import { type PublicKey, rememberValidatedKeys } from '../proof/keys.js';
import type { RelationConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import { type Overrides, type Snapshot, snapshotOf } from './snapshot.js';
import { YamlFile } from './yaml-file.js';

const ACTORS_PER_BATCH = 1000;

export interface Job {
  file: string;
  /** Transferred, because a string of this size would take long to clone. */
  bytes: Uint8Array<ArrayBuffer>;
  overrides: Overrides;
  /** The keys of the config in force, serialized so that they take no heap while the text is parsed. */
  validatedKeys: Uint8Array;
}

/** A validated config. Its actors come in serialized batches, which the main thread adds between requests. */
export type Result = { referencedFiles: string[] } & (
  | { problem: string }
  | (Pick<Snapshot, 'config' | 'hash' | 'policyVariables' | 'warnings'> & { actorBatches: Uint8Array[] })
);

/** Actors with equal relations share one object within a batch, which saves memory in a large config. */
function batchesOf(actors: Config['actors']): Uint8Array[] {
  const relations = new Map<string, RelationConfig>();
  const entries = [...actors];
  for (const [, actor] of entries) {
    if (!actor.relation) continue;
    const key = JSON.stringify(actor.relation);
    relations.set(key, (actor.relation = relations.get(key) ?? actor.relation));
  }
  return Array.from({ length: Math.ceil(entries.length / ACTORS_PER_BATCH) }, (_, index) =>
    serialize(new Map(entries.slice(index * ACTORS_PER_BATCH, (index + 1) * ACTORS_PER_BATCH))),
  );
}

function run({ file, bytes, overrides, validatedKeys }: Job): Result {
  const referencedFiles: string[] = [];
  try {
    const source = new YamlFile(file, Buffer.from(bytes.buffer).toString());
    rememberValidatedKeys(deserialize(validatedKeys) as PublicKey[]);
    const { config, hash, policyVariables, warnings } = snapshotOf(source, overrides, referencedFiles);
    const actorBatches = batchesOf(config.actors);
    return { referencedFiles, config: { ...config, actors: new Map() }, actorBatches, hash, policyVariables, warnings };
  } catch (error) {
    if (error instanceof InputError) return { referencedFiles, problem: error.message };
    throw error;
  }
}

parentPort?.postMessage(run(workerData as Job));
