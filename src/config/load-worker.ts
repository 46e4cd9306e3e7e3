import { serialize } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { InputError } from '../core/input-error.js';
import type { RelationConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import { type Overrides, parseSnapshot } from './snapshot.js';

const ACTORS_A_SLICE = 1000;

export interface Job {
  file: string;
  /** Handed over: a string of this size would take long to clone. */
  bytes: Uint8Array<ArrayBuffer>;
  overrides: Overrides;
}

/** A checked config, with its actors in serialized slices that the gateway can take in between requests. */
export type Result = { named: string[] } & (
  { problem: string } | { config: Config; actorSlices: Uint8Array[]; warnings: readonly string[] }
);

/** Equal relations become one object, which serializing keeps. */
function slicesOf(actors: Config['actors']): Uint8Array[] {
  const relations = new Map<string, RelationConfig>();
  const entries = [...actors];
  for (const [, actor] of entries) {
    if (!actor.relation) continue;
    const key = JSON.stringify(actor.relation);
    relations.set(key, (actor.relation = relations.get(key) ?? actor.relation));
  }
  return Array.from({ length: Math.ceil(entries.length / ACTORS_A_SLICE) }, (_, index) =>
    serialize(new Map(entries.slice(index * ACTORS_A_SLICE, (index + 1) * ACTORS_A_SLICE))),
  );
}

function run({ file, bytes, overrides }: Job): Result {
  const named: string[] = [];
  try {
    const { config, warnings } = parseSnapshot(file, Buffer.from(bytes).toString(), overrides, named);
    return { named, config: { ...config, actors: new Map() }, actorSlices: slicesOf(config.actors), warnings };
  } catch (error) {
    if (error instanceof InputError) return { named, problem: error.message };
    throw error;
  }
}

parentPort?.postMessage(run(workerData as Job));
