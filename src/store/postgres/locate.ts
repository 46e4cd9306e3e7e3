import { causeOf, codeOf } from '../../core/input-error.js';
import { createPool, type DatabaseTarget, sqlOn } from './connections.js';
import { findNamespace } from './namespace.js';
import { urlsToTry } from './url.js';

/** The server's code for a connection that no line of `pg_hba.conf` allows, such as one without TLS. */
const NOT_ALLOWED = '28000';

/** The driver gives this error no code. */
function serverHasNoTls(error: unknown): boolean {
  return error instanceof Error && error.message === 'The server does not support SSL connections';
}

async function inspect(url: string): Promise<Required<DatabaseTarget>> {
  const pool = createPool({ url }, { name: 'cortexgate', size: 1, statementMilliseconds: 5000 });
  try {
    return { url, namespace: await findNamespace(sqlOn(pool)) };
  } finally {
    await pool.end();
  }
}

/** Decides whether to use TLS, and which schema has the store. It is done once, so that all connections agree. */
export async function locateStore(url: string): Promise<Required<DatabaseTarget>> {
  const [first = url, second] = urlsToTry(url);
  try {
    return await inspect(first);
  } catch (error) {
    if (second === undefined || !(codeOf(error) === NOT_ALLOWED || serverHasNoTls(error))) throw error;
    return inspect(second).catch((next: unknown) => {
      if (serverHasNoTls(error)) throw next;
      throw serverHasNoTls(next) ? error : new Error(`${causeOf(error)}; then ${causeOf(next)}`);
    });
  }
}
