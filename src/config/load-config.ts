import { once } from 'node:events';
import { dirname, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deserialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { InputError } from '../core/input-error.js';
import { loadCertificates } from './certificates.js';
import { compileAgents, compileKeys } from './compile-directory.js';
import type { Report } from './compile-policy.js';
import type { Job, Result } from './load-worker.js';
import type { Config } from './schema.js';
import { compileSnapshot, hashOf, type Overrides, parseSnapshot, type Snapshot } from './snapshot.js';
import { describeProblem, readUtf8File } from './yaml-file.js';

/** Up to this length, parsing takes less time than starting a thread. */
const LONGEST_PARSED_IN_PLACE = 16 * 1024;

/** A thread cannot run TypeScript, so this names the build, from the source and from the build alike. */
const WORKER = new URL('../../dist/config/load-worker.js', import.meta.url);

export interface Loading {
  overrides?: Overrides;
  /** Gets the files that the config names, even where it is refused. */
  named?: string[];
  /** Not parsed again if the text is the same. */
  previous?: Snapshot;
  signal?: AbortSignal;
}

async function parseInThread(
  job: Job,
  hash: string,
  named: string[],
  signal: AbortSignal | undefined,
): Promise<Snapshot> {
  const worker = new Worker(WORKER, { workerData: job, transferList: [job.bytes.buffer] });
  const [result] = (await once(worker, 'message', { signal }).finally(() => worker.terminate())) as [Result];
  named.push(...result.named);
  if ('problem' in result) throw new InputError(result.problem);

  // The thread has checked it all. Only a certificate that has changed since can be reported here.
  const report: Report = (path, message) => {
    throw new InputError(`${job.file}: ${describeProblem({ path, message })}`);
  };
  const { config, actorSlices, warnings } = result;
  const compiled = compileSnapshot(job.file, hash, config, report);
  for (const slice of actorSlices) {
    await nextTurn();
    const actors = deserialize(slice) as Config['actors'];
    for (const [name, actor] of actors) config.actors.set(name, actor);
    compileKeys({ ...config, actors }, report, compiled.keys);
    compileAgents({ ...config, actors }, report, compiled.agents);
  }
  return { ...compiled, warnings };
}

/** The same config with its certificates read again, unless there is something to say about them. */
function withFreshCertificates(previous: Snapshot, named: string[]): Snapshot | undefined {
  const problems: string[] = [];
  const folder = dirname(resolve(previous.file));
  const certificates = loadCertificates(previous.config, folder, (_path, message) => problems.push(message), named);
  return problems.length === 0 ? { ...previous, certificates } : undefined;
}

/** Loads a config without keeping requests waiting: 100,000 actors take many seconds to parse and check. */
export async function loadConfig(
  file: string,
  { overrides = {}, named = [], previous, signal }: Loading = {},
): Promise<Snapshot> {
  const bytes = readUtf8File(file);
  if (bytes.length <= LONGEST_PARSED_IN_PLACE) return parseSnapshot(file, bytes.toString(), overrides, named);
  // Reading and hashing megabytes each take some milliseconds, so requests go in between.
  await nextTurn();
  const hash = hashOf(bytes);
  await nextTurn();
  const unchanged = previous?.hash === hash ? withFreshCertificates(previous, named) : undefined;
  // A copy, because what was read may lie in Node's buffer pool, which cannot be handed to a thread.
  return unchanged ?? parseInThread({ file, bytes: new Uint8Array(bytes), overrides }, hash, named, signal);
}
