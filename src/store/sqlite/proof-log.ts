import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { FRESH_SECONDS, REPLAY_KEY_BYTES, type ReplayKey } from '../../proof/prove.js';
import { AppendFile, replaceFile, syncFile } from '../append-file.js';
import type { FileSizes } from '../loss.js';
import { ReplayMemory, type Span } from './replay-memory.js';

const RECORD_BYTES = REPLAY_KEY_BYTES + 4;

type LoggedProof = Pick<ReplayKey, 'id' | 'signedAt'>;

function logFilesIn(folder: string): string[] {
  return readdirSync(folder).filter((entry) => /^\d+\.bin$/.test(entry));
}

/** A torn last record was never acknowledged, and is skipped. */
function* proofsIn(path: string): Generator<LoggedProof> {
  const records = readFileSync(path);
  for (let at = 0; at + RECORD_BYTES <= records.length; at += RECORD_BYTES)
    yield { id: records.subarray(at, at + REPLAY_KEY_BYTES), signedAt: records.readUInt32LE(at + REPLAY_KEY_BYTES) };
}

/** The proofs of a log that is not open, a file at a time. */
export function* loggedProofs(folder: string): Generator<LoggedProof[]> {
  for (const name of logFilesIn(folder)) yield [...proofsIn(join(folder, name))];
}

/**
 * The replay memory's copy on disk: numbered files of records (an id, then its date as 32 bits, little-endian),
 * and `forgotten.json`, the dates whose proofs are no longer there. Appending costs a fraction of an SQLite commit.
 */
export class ProofLog {
  readonly memory: ReplayMemory;
  /** The dates of the proofs in each file. */
  private readonly dates = new Map<string, Set<number>>();
  private readonly forgottenFile: string;
  private current: AppendFile | undefined;
  private closing: Promise<unknown> = Promise.resolve();
  private nextNumber = 1;

  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.forgottenFile = join(folder, 'forgotten.json');
    const forgotten = existsSync(this.forgottenFile)
      ? (JSON.parse(readFileSync(this.forgottenFile, 'utf8')) as Span[])
      : [];
    this.memory = new ReplayMemory(forgotten);
    for (const name of logFilesIn(folder)) {
      this.nextNumber = Math.max(this.nextNumber, parseInt(name, 10) + 1);
      const path = join(folder, name);
      // A process that was killed left it unsynced, and a checkpoint must count only what is safe.
      syncFile(path);
      const dates = this.datesOf(path);
      for (const { id, signedAt } of proofsIn(path)) {
        dates.add(signedAt);
        this.memory.remember(id, signedAt);
      }
    }
  }

  append(keys: readonly ReplayKey[]): void {
    if (keys.length === 0) return;
    const file = this.currentFile();
    const dates = this.datesOf(file.path);
    const records = Buffer.allocUnsafe(keys.length * RECORD_BYTES);
    keys.forEach(({ id, signedAt }, index) => {
      id.copy(records, index * RECORD_BYTES);
      records.writeUInt32LE(signedAt, index * RECORD_BYTES + REPLAY_KEY_BYTES);
      dates.add(signedAt);
    });
    file.append(records);
  }

  async sync(): Promise<void> {
    await Promise.all([this.current?.sync(), this.closing]);
  }

  /**
   * Syncs the files, and returns their sizes. One of them is new since this process started, even if it is empty, so
   * that no earlier copy of the folder has them all.
   */
  async checkpoint(without: readonly string[] = []): Promise<FileSizes> {
    this.currentFile();
    const kept = [...this.dates.keys()].filter((path) => !without.includes(path));
    const sizes = Object.fromEntries(kept.map((path) => [basename(path), statSync(path).size]));
    await this.sync();
    return sizes;
  }

  /** Refuses from now on the proofs that were fresh before `date`, in Unix seconds, and are dated before it. */
  async forgetBefore(date: number): Promise<void> {
    this.memory.forget([date - 2 * FRESH_SECONDS, date]);
    await this.saveForgotten();
  }

  /**
   * Starts a new file. A file with only forgotten proofs is deleted, after `forgotten.json` has been updated and
   * `saveCheckpoint` has been given the files that remain.
   */
  async cleanUp(now: number, saveCheckpoint: (sizes: FileSizes) => Promise<void>): Promise<void> {
    this.memory.forgetStale(now);
    const stillEmpty = this.current?.size === 0 ? this.current.path : undefined;
    const obsolete = [...this.dates]
      .filter(([path, dates]) => path !== stillEmpty && [...dates].every((date) => this.memory.hasForgotten(date)))
      .map(([path]) => path);
    if (stillEmpty === undefined) await this.close();
    if (obsolete.length === 0) return;
    await this.saveForgotten();
    await saveCheckpoint(await this.checkpoint(obsolete));
    for (const path of obsolete) {
      await rm(path, { force: true });
      this.dates.delete(path);
    }
  }

  async close(): Promise<void> {
    const closing = this.current?.close() ?? Promise.resolve();
    this.current = undefined;
    this.closing = closing;
    await closing.finally(() => (this.closing = Promise.resolve()));
  }

  private currentFile(): AppendFile {
    if (!this.current) {
      this.current = new AppendFile(join(this.folder, `${this.nextNumber++}.bin`));
      this.datesOf(this.current.path);
    }
    return this.current;
  }

  private saveForgotten(): Promise<void> {
    return replaceFile(this.forgottenFile, JSON.stringify(this.memory.forgotten));
  }

  private datesOf(path: string): Set<number> {
    const dates = this.dates.get(path) ?? new Set();
    this.dates.set(path, dates);
    return dates;
  }
}
