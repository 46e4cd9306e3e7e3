import { closeSync, cpSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { codeOf, InputError } from '../core/input-error.js';
import { backupMarker, databaseFile, hasDatabase } from './state-folder.js';

const COPY_ATTEMPTS = 5;
/** The lock belongs to a process, and SQLite's files are copied by SQLite. */
const NOT_COPIED = /^(lock|lost\+found|cortexgate\.db.*)$/;

/** The gateway may delete an old file meanwhile. The copy then starts again, because a newer file records why. */
function copyFolder(from: string, to: string, attemptsLeft = COPY_ATTEMPTS): void {
  try {
    cpSync(from, to, { recursive: true, dereference: true });
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || attemptsLeft === 1) throw error;
    rmSync(to, { recursive: true, force: true });
    copyFolder(from, to, attemptsLeft - 1);
  }
}

/**
 * Copies a state folder, whose gateway may be running, into an empty folder. The database is copied first and as of one
 * moment, so the files that follow have all that it refers to. They only grow, and at worst end as after a crash.
 */
export function copyStateFolder(stateFolder: string, copy: string, takenAt: string): void {
  if (!hasDatabase(stateFolder)) throw new InputError('no gateway has kept its store there');
  closeSync(openSync(databaseFile(copy), 'wx', 0o600));
  const database = new Sqlite(databaseFile(stateFolder));
  try {
    database.exec(`PRAGMA busy_timeout = 5000; VACUUM INTO '${databaseFile(copy).replaceAll("'", "''")}'`);
  } finally {
    database.close();
  }
  for (const name of readdirSync(stateFolder))
    if (!NOT_COPIED.test(name)) copyFolder(join(stateFolder, name), join(copy, name));
  writeFileSync(backupMarker(copy), `${takenAt}\n`);
}
