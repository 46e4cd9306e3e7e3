import type { Sql } from '../database.js';
import type { EvidenceChange } from '../sql-store.js';

/** The result of the SQL function `cortexgate_changes`. */
export interface Changes {
  revision: number;
  changes: string[][] | null;
}

export function changeIn({ revision, changes }: Changes, since: number): EvidenceChange {
  return { revision, since, subjects: changes ? [...new Set(changes.flat())] : undefined };
}

export async function changeSince(sql: Sql, since: number): Promise<EvidenceChange> {
  const [row] = await sql.rows<{ found: Changes }>('SELECT cortexgate_changes(?) AS found', [since]);
  if (!row || !Number.isInteger(row.found.revision)) throw new Error('the store has no revision counter');
  return changeIn(row.found, since);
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
