import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import pg from 'pg';
import { codeOf, InputError } from '../../core/input-error.js';
import { printable } from '../../core/text.js';
import type { Loss } from '../loss.js';
import { locateStore } from './locate.js';
import { INSERT_LOSS } from './loss-detector.js';
import { type Namespace, searchPathOf } from './namespace.js';
import { PostgresDatabase } from './postgres-database.js';
import { redactUrl } from './url.js';

async function namespaceOfStore(url: string): Promise<Namespace> {
  // This throws a clear error for a URL that cannot be used.
  redactUrl(url);
  const target = await locateStore(url);
  const database = new PostgresDatabase(target);
  const found = await database.rows("SELECT WHERE to_regclass('chains') IS NOT NULL").finally(() => database.close());
  if (found.length === 0) throw new InputError('no gateway has used it yet');
  return target.namespace;
}

/** Other users of the machine can read a program's arguments, so the password goes into its environment. */
function withoutPassword(url: string): { address: string; password: string } {
  const [, start = '', user = '', given = '', rest = url] = /^(\w+:\/\/)([^:@/]*):([^/]*)@(.*)$/.exec(url) ?? [];
  const [place = '', query = ''] = rest.split(/\?(.*)/);
  const options = query.split('&').filter(Boolean);
  const inQuery = options.findLast((option) => option.startsWith('password='))?.slice('password='.length);
  const others = options.filter((option) => !option.startsWith('password=')).join('&');
  return {
    address: `${start}${user && `${user}@`}${place}${others && `?${others}`}`,
    password: decodeURIComponent(inQuery ?? given),
  };
}

/** Writes the store as of one moment, as SQL. A database that is loaded from it stops every replica until it is accepted. */
export async function dumpDatabase(url: string, file: string, takenAt: string): Promise<void> {
  const namespace = await namespaceOfStore(url);
  const { address, password } = withoutPassword(url);
  const schemas = [namespace.schema, namespace.oldSchema ?? []].flat();
  // Every database has the schema `public`, and a dump that names it would try to create it.
  const scope = schemas.includes('public') ? [] : schemas.map((name) => `--schema=${pg.escapeIdentifier(name)}`);
  writeFileSync(file, '', { mode: 0o600, flag: 'wx' });
  await promisify(execFile)(
    'pg_dump',
    ['--no-owner', '--no-acl', '--no-password', ...scope, `--file=${file}`, `--dbname=${address}`],
    { env: { ...process.env, ...(password && { PGPASSWORD: password }) } },
  ).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT')
      throw new InputError("pg_dump is not on the path. Install PostgreSQL's client programs");
    throw new InputError(
      printable((error as { stderr?: string }).stderr?.trim().replace(/\s+/g, ' ') || 'pg_dump failed'),
    );
  });
  const loss: Loss = { part: 'backup', cause: `the database is a back-up of ${takenAt}` };
  appendFileSync(
    file,
    `SET search_path = ${searchPathOf(namespace)};\n` +
      `${INSERT_LOSS} VALUES ('loss', '', '', ${pg.escapeLiteral(JSON.stringify(loss))}) ON CONFLICT DO NOTHING;\n`,
  );
}
