import type { Sql } from '../database.js';
import type { EvidenceChange } from '../sql-store.js';
import { RAISE_REVISION } from '../sql-transaction.js';
import { failUnless, type FinalStatements, withValues } from './final-statements.js';

export const WENT_BACK = 'the database has gone back to an earlier revision';
const CHANGES_KEPT = 1000;
const REVISION = "(SELECT value FROM counters WHERE name = 'revision')";

/** The result of the SQL function `cortexgate_changes`. */
export interface Changes {
  revision: number;
  changes: string[][] | null;
}

export function changeIn({ revision, changes }: Changes, since: number): EvidenceChange {
  return { revision, since, subjects: changes ? [...new Set(changes.flat())] : undefined };
}

export function changeInRows(rows: readonly unknown[], since: number): EvidenceChange {
  const [row] = rows as { found: Changes }[];
  if (!row || !Number.isInteger(row.found.revision)) throw new Error('the store has no revision counter');
  return changeIn(row.found, since);
}

export async function changeSince(sql: Sql, since: number): Promise<EvidenceChange> {
  return changeInRows(await sql.rows('SELECT cortexgate_changes(?) AS found', [since]), since);
}

/**
 * Ends a transaction that has changed evidence. The change is recorded for the other replicas, because `subjectsSince`
 * misses removed records. The last statement reads every change after `since`, for `changeInRows`.
 */
export function publishChange(subjects: readonly string[], since: number): FinalStatements {
  return [
    ...RAISE_REVISION,
    // To reuse a revision would hide the loss from the next poll.
    failUnless(`${REVISION} > ${since}`, WENT_BACK),
    `DELETE FROM evidence_changes WHERE revision <= ${REVISION} - ${CHANGES_KEPT}`,
    withValues(`INSERT INTO evidence_changes (revision, subjects) VALUES (${REVISION}, ?)`, [JSON.stringify(subjects)]),
    `SELECT cortexgate_changes(${since}) AS found`,
  ];
}

/**
 * For a database whose loss was accepted. It would reuse revisions that replicas have seen, and they would miss those
 * changes. So its revision is raised above them, and all evidence counts as new.
 */
export async function raiseRevisionAbove(sql: Sql, revision: number): Promise<void> {
  await sql.run(
    `WITH raised AS (UPDATE counters SET value = greatest(value, ?) + 1 WHERE name = 'revision' RETURNING value)
     UPDATE records SET revision = raised.value FROM raised WHERE revision IS NOT NULL`,
    [revision],
  );
}
