import pg from 'pg';
import type { Sql, SqlValue } from '../database.js';
import { type Namespace, searchPathOf } from './namespace.js';

const CONNECT_MILLISECONDS = 3000;
/** The server times out first, so the client times out only when the server is unreachable. */
const CLIENT_GRACE_MILLISECONDS = 1000;

/** PostgreSQL's text cannot hold a NUL. This encoding keeps texts distinct and in order, and leaves JSON as it is. */
export function escapeText(text: string): string {
  return text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01');
}

function unescapeText(text: string): string {
  return text
    .split('\x01\x01')
    .map((part) => part.replaceAll('\x01\x02', '\x01'))
    .join('\0');
}

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.TEXT, unescapeText);

/** What `locateStore` found. */
export interface DatabaseTarget {
  url: string;
  /** Without it, a connection keeps its role's search path. */
  namespace?: Namespace;
}

export interface PoolSettings {
  /** Shown in `pg_stat_activity`. */
  name: string;
  size: number;
  statementMilliseconds: number;
}

/** Connects on first use, and reconnects after a loss. Every wait has a time-out. */
export function createPool(
  { url, namespace }: DatabaseTarget,
  { name, size, statementMilliseconds }: PoolSettings,
): pg.Pool {
  const config = {
    connectionString: url,
    application_name: name,
    max: size,
    types,
    keepAlive: true,
    allowExitOnIdle: true,
    idleTimeoutMillis: 60_000,
    connectionTimeoutMillis: CONNECT_MILLISECONDS,
    query_timeout: statementMilliseconds + CLIENT_GRACE_MILLISECONDS,
  };
  const prepare = (client: pg.ClientBase): Promise<unknown> => {
    // A broken connection fails the statement that uses it. Without a listener, it would also end the process.
    client.on('error', () => undefined);
    // The store's guarantees depend on these settings, so they are not left to the server's defaults.
    return client.query(
      `${namespace ? `SET search_path = ${searchPathOf(namespace)};` : ''}
       SET statement_timeout = ${statementMilliseconds};
       SET idle_in_transaction_session_timeout = ${statementMilliseconds};
       SET default_transaction_isolation = 'read committed';
       SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
    );
  };
  // The pool waits for `onConnect`, though its published types do not say so.
  return new pg.Pool(Object.assign(config, { onConnect: prepare })).on('error', () => undefined);
}

export function sqlOn(connection: pg.Pool | pg.PoolClient): Sql {
  async function rows<Row>(statement: string, parameters: readonly SqlValue[] = []): Promise<Row[]> {
    let count = 0;
    const result = await connection.query(
      statement.replaceAll('?', () => `$${++count}`),
      parameters.map((value) => (typeof value === 'string' ? escapeText(value) : value)),
    );
    return result.rows as Row[];
  }
  return { rows, run: (statement, parameters) => rows(statement, parameters).then(() => undefined) };
}
