import pg from 'pg';
import { InputError } from '../../core/input-error.js';
import type { Sql } from '../database.js';

const PREFIX = 'cortexgate';
const MAX_IDENTIFIER_LENGTH = 63;

/** Where the store is in a database that other programs may use too. */
export interface Namespace {
  /** The store's own schema. Every table and function that a migration adds is created here. */
  schema: string;
  /** Where version 0.1.0 put its tables. They stay there, because its replicas may still be running. */
  oldSchema?: string;
}

/** Roles with different search paths have separate stores, as they had in version 0.1.0. */
function ownSchemaFor(schema: string): string {
  if (schema.startsWith(PREFIX)) return schema;
  return schema === 'public' ? PREFIX : `${PREFIX}_${schema}`.slice(0, MAX_IDENTIFIER_LENGTH);
}

/** Finds the store from the connection's default search path. It writes nothing. */
export async function findNamespace(sql: Sql): Promise<Namespace> {
  const namesOf = async (query: string): Promise<string[]> =>
    (await sql.rows<{ name: string }>(query)).map(({ name }) => name);
  const path = await namesOf('SELECT unnest(current_schemas(false)) AS name');
  const stores = await namesOf(
    `SELECT schemaname AS name FROM pg_tables WHERE tablename IN ('counters', 'held_requests', 'hold_usage')
     GROUP BY schemaname HAVING count(*) = 3`,
  );
  const base =
    path.find((name) => stores.includes(name) && !name.startsWith(PREFIX)) ??
    path.find((name) => stores.includes(ownSchemaFor(name))) ??
    path[0] ??
    'public';
  const schema = ownSchemaFor(base);
  if (schema === base || !stores.includes(base)) return { schema };
  if (!stores.includes(schema)) return { schema, oldSchema: base };
  throw new InputError(
    `it has two stores, in the schemas ${schema} and ${base}. Version 0.1.0 makes the second if it is started later. ` +
      'Stop that version, and drop the tables of the store that you do not want',
  );
}

export function searchPathOf({ schema, oldSchema }: Namespace): string {
  return [schema, ...(oldSchema === undefined ? [] : [oldSchema])].map(pg.escapeIdentifier).join(', ');
}

/** Call it in a transaction, before the migrations. */
export async function createNamespace(sql: Sql, { schema, oldSchema }: Namespace): Promise<void> {
  const name = pg.escapeIdentifier(schema);
  const [found] = await sql.rows<{ present: boolean; may_create: boolean; usable: boolean; role: string }>(
    `SELECT to_regnamespace(?) IS NOT NULL AS present, has_database_privilege(current_database(), 'CREATE') AS may_create,
       has_schema_privilege(to_regnamespace(?), 'USAGE') AS usable, quote_ident(current_user) AS role`,
    [name, name],
  );
  if (!found?.usable) {
    if (found?.may_create && !found.present) await sql.run(`CREATE SCHEMA ${name}`);
    // A role that was enough for version 0.1.0 goes on in the old schema, which is next on the search path.
    else if (oldSchema !== undefined) return;
    else {
      const remedy = found?.present ? `GRANT ALL ON SCHEMA ${name} TO` : `CREATE SCHEMA ${name} AUTHORIZATION`;
      throw new InputError(
        `the role needs the schema ${schema}. As the database's owner, run: ${remedy} ${found?.role}`,
      );
    }
  }
  if (oldSchema === undefined) return;
  // `migrate` would create an empty `counters` in the new schema, and take the store for an empty one.
  const [counters] = await sql.rows('SELECT FROM pg_views WHERE schemaname = ? AND viewname = ?', [schema, 'counters']);
  if (!counters) await sql.run(`CREATE VIEW ${name}.counters AS TABLE ${pg.escapeIdentifier(oldSchema)}.counters`);
}
