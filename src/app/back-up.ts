import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { Snapshot } from '../config/snapshot.js';
import { causeOf, InputError } from '../core/input-error.js';
import { chainsInFolder, listSegments, receiptsFolder } from '../receipts/segments.js';
import { repairTail, withSizes } from '../receipts/tail.js';
import { syncFile, syncFolderOf } from '../store/append-file.js';
import { copyStateFolder } from '../store/backup.js';
import { requireNeverShared } from '../store/change-of-store.js';

async function fill(copy: string, { config, stateFolder }: Snapshot, takenAt: string): Promise<void> {
  if (config.store !== undefined) {
    const { dumpDatabase } = await import('../store/postgres/dump.js');
    return dumpDatabase(config.store, join(copy, 'database.sql'), takenAt);
  }
  requireNeverShared(stateFolder);
  copyStateFolder(stateFolder, copy, takenAt);
  // A batch that was being written is cut off, so that the copy verifies.
  const receipts = receiptsFolder(copy);
  for (const { chain } of chainsInFolder(receipts)) repairTail(withSizes(listSegments(receipts, chain)));
}

function syncTree(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) syncTree(path);
    else syncFile(path);
    syncFolderOf(path);
  }
}

/** Copies the gateway's state to a new folder, which appears only once it is complete. Returns the time of the copy. */
export async function backUp(snapshot: Snapshot, destination: string): Promise<string> {
  const { config, stateFolder } = snapshot;
  const takenAt = new Date().toISOString();
  let copy: string | undefined;
  try {
    if (existsSync(destination)) throw new InputError('that already exists. Name a new folder');
    if (destination.startsWith(stateFolder + sep)) throw new InputError('that is inside the state folder');
    mkdirSync(dirname(destination), { recursive: true });
    copy = mkdtempSync(`${destination}.partial-`);
    await fill(copy, snapshot, takenAt);
    syncTree(copy);
    renameSync(copy, destination);
    syncFolderOf(destination);
    return takenAt;
  } catch (error) {
    if (copy !== undefined) rmSync(copy, { recursive: true, force: true });
    const source = config.store === undefined ? stateFolder : 'the database';
    throw new InputError(`cannot back up ${source} to ${destination}: ${causeOf(error)}`);
  }
}
