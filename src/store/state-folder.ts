import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { type KeyPair, keyPairOf, readKeyFile, writeKeyFile } from '../proof/key-file.js';
import { syncFolderOf } from './append-file.js';

export class FolderInUseError extends InputError {}

/**
 * Creates the folder and locks it for this process. Returns the function that unlocks it.
 * SQLite's file lock is the operating system's, so it ends with the process and is never stale.
 */
export function lockStateFolder(folder: string): () => void {
  let lock: Sqlite.Database | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const opened = (lock = new Sqlite(join(folder, 'lock')));
    opened.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return () => opened.close();
  } catch (error) {
    lock?.close();
    if (codeOf(error) === 'SQLITE_BUSY')
      throw new FolderInUseError(`cannot use the state folder ${folder}: another cortexgate process has it open`);
    throw new InputError(`cannot use the state folder ${folder}: ${causeOf(error)}`);
  }
}

export function databaseFile(stateFolder: string): string {
  return join(stateFolder, 'cortexgate.db');
}

export function hasDatabase(stateFolder: string): boolean {
  return Boolean(statSync(databaseFile(stateFolder), { throwIfNoEntry: false })?.size);
}

export function proofsFolder(stateFolder: string): string {
  return join(stateFolder, 'proofs');
}

/** The file that marks a state folder as a back-up. It holds the time when that was taken. */
export function backupMarker(stateFolder: string): string {
  return join(stateFolder, 'is-a-backup');
}

/** Held requests may carry credentials, and SQLite would make its files readable by everyone. */
export function makePrivateDatabaseFile(folder: string): void {
  try {
    closeSync(openSync(databaseFile(folder), 'a', 0o600));
  } catch (error) {
    throw new InputError(`cannot use the state folder ${folder}: ${causeOf(error)}`);
  }
}

export function gatewayKeyFile(stateFolder: string): string {
  return join(stateFolder, 'gateway.key.json');
}

/** The key with which this instance signs its receipts, made on first use. It is not the agent's key. */
export function loadGatewayKey(stateFolder: string, name: Name): KeyPair {
  const file = gatewayKeyFile(stateFolder);
  if (!existsSync(file)) {
    rmSync(`${file}.new`, { force: true });
    writeKeyFile(`${file}.new`, keyPairOf(name));
    renameSync(`${file}.new`, file);
    syncFolderOf(file);
  }
  return readKeyFile(file);
}
