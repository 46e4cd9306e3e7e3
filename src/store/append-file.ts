import { closeSync, fdatasync, fstatSync, fsyncSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';

const syncData = promisify(fdatasync);

/** Makes a file's creation or renaming survive the loss of power. Windows cannot open a folder, and has no need to. */
export function syncFolderOf(file: string): void {
  if (process.platform === 'win32') return;
  const folder = openSync(dirname(file), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

/** Makes a file survive the loss of power, whichever process wrote it. */
export function syncFile(file: string): void {
  const descriptor = openSync(file, 'r+');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** After a crash or the loss of power, the file has either its old text or the new one. */
export async function replaceFile(file: string, text: string): Promise<void> {
  await writeFile(`${file}.new`, text, { flush: true });
  await rename(`${file}.new`, file);
  syncFolderOf(file);
}

/**
 * A file that grows by whole writes. Writes are synchronous on purpose: reaching the page cache takes microseconds,
 * less than a trip through the thread pool, and what is there survives `kill -9`.
 */
export class AppendFile {
  size: number;
  private readonly descriptor: number;
  private torn = false;
  private isNew = true;
  private syncing: Promise<unknown> = Promise.resolve();

  constructor(readonly path: string) {
    this.descriptor = openSync(path, 'a', 0o600);
    this.size = fstatSync(this.descriptor).size;
  }

  /** Writes all of `bytes`, or throws and truncates whatever part was written. */
  append(bytes: Buffer): void {
    this.truncateIfTorn();
    try {
      for (let written = 0; written < bytes.length;) written += writeSync(this.descriptor, bytes, written);
    } catch (error) {
      this.torn = true;
      this.truncateIfTorn();
      throw error;
    }
    this.size += bytes.length;
  }

  async sync(): Promise<void> {
    if (this.isNew) syncFolderOf(this.path);
    this.isNew = false;
    const synced = syncData(this.descriptor);
    this.syncing = Promise.allSettled([this.syncing, synced]).then(() => undefined);
    await synced;
  }

  async close(): Promise<void> {
    try {
      await this.sync();
    } finally {
      await this.syncing;
      closeSync(this.descriptor);
    }
  }

  private truncateIfTorn(): void {
    if (this.torn) ftruncateSync(this.descriptor, this.size);
    this.torn = false;
  }
}
