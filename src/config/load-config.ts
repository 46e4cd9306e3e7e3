import { once } from 'node:events';
import { dirname, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { freeHeapBytes } from '../core/heap.js';
import { codeOf, InputError } from '../core/input-error.js';
import { loadCertificates } from './certificates.js';
import { compileConfig } from './compile-config.js';
import { compileAgents, compileKeys } from './compile-directory.js';
import { threadLimits, tooLargeForMemory } from './config-memory.js';
import type { Job, Result } from './load-worker.js';
import { policyHash } from './policy-hash.js';
import type { Config } from './schema.js';
import { type Overrides, parseSnapshot, type Snapshot } from './snapshot.js';
import { describeProblem, type KeyPath, readUtf8File, type Report } from './yaml-file.js';

/** Up to this size, parsing takes less time than starting a thread. */
const MAX_MAIN_THREAD_BYTES = 16 * 1024;

export interface LoadOptions {
  overrides?: Overrides;
  /** Receives the files that the config refers to, even if it is refused. */
  referencedFiles?: string[];
  /** The config in force. A large one is reused whole if it has not changed, and otherwise its keys are not validated again. */
  previous?: Snapshot;
  signal?: AbortSignal;
}

/** Starts the `load-worker` module that lies beside this one, so that both threads run the same version of the code. */
function startWorker(job: Job): Worker {
  const options = { workerData: job, transferList: [job.bytes.buffer], resourceLimits: threadLimits() };
  if (!import.meta.url.endsWith('.ts')) return new Worker(new URL('load-worker.js', import.meta.url), options);
  // Running from source. A thread does not inherit its parent's TypeScript loader, so it loads the module through tsx.
  const tsx = JSON.stringify(import.meta.resolve('tsx/esm/api'));
  const parent = JSON.stringify(import.meta.url);
  const script = `import(${tsx}).then(({ tsImport }) => tsImport('./load-worker.ts', ${parent}))`;
  return new Worker(script, { ...options, eval: true });
}

async function parseInThread(job: Job, referencedFiles: string[], signal: AbortSignal | undefined): Promise<Snapshot> {
  const worker = startWorker(job);
  const [result] = (await once(worker, 'message', { signal })
    .catch((error: unknown) => {
      throw codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY' ? tooLargeForMemory(job.file) : error;
    })
    .finally(() => worker.terminate())) as [Result];
  referencedFiles.push(...result.referencedFiles);
  if ('problem' in result) throw new InputError(result.problem);

  // The thread has validated the config. Only a certificate that has changed since can be reported here.
  const report: Report = (path, message) => {
    throw new InputError(`${job.file}: ${describeProblem({ path, message })}`);
  };
  const { config, actorBatches, hash, policyVariables, warnings } = result;
  const compiled = compileConfig(job.file, config, report);
  for (const batch of actorBatches) {
    await nextTurn();
    if (freeHeapBytes() < 0) throw tooLargeForMemory(job.file);
    const actors = deserialize(batch) as Config['actors'];
    for (const [name, actor] of actors) config.actors.set(name, actor);
    compileKeys({ ...config, actors }, report, compiled.keys);
    compileAgents({ ...config, actors }, report, compiled.agents);
  }
  return { ...compiled, hash, policyVariables, warnings };
}

/** Reads the certificates again. Returns undefined if one has a problem, so that a full parse reports it with its line. */
function withFreshCertificates(previous: Snapshot, referencedFiles: string[]): Snapshot | undefined {
  const problems: KeyPath[] = [];
  const folder = dirname(resolve(previous.file));
  const certificates = loadCertificates(previous.config, folder, (path) => problems.push(path), referencedFiles);
  return problems.length === 0 ? { ...previous, certificates } : undefined;
}

/** Loads a config without keeping requests waiting: 100,000 actors take many seconds to parse and check. */
export async function loadConfig(
  file: string,
  { overrides = {}, referencedFiles = [], previous, signal }: LoadOptions = {},
): Promise<Snapshot> {
  const bytes = readUtf8File(file);
  if (bytes.length <= MAX_MAIN_THREAD_BYTES) return parseSnapshot(file, bytes.toString(), overrides, referencedFiles);
  // Reading and hashing megabytes each take some milliseconds, so requests are served between the steps.
  await nextTurn();
  const isUnchanged = previous && previous.hash === policyHash(bytes, previous.policyVariables);
  await nextTurn();
  const reused = isUnchanged ? withFreshCertificates(previous, referencedFiles) : undefined;
  if (reused) return reused;
  const validatedKeys = serialize([...(previous?.keys.byKey.keys() ?? [])]);
  // The bytes are copied because they may lie in Node's buffer pool, which cannot be transferred to a thread.
  return parseInThread({ file, bytes: new Uint8Array(bytes), overrides, validatedKeys }, referencedFiles, signal);
}
