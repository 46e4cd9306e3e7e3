import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { openPostgresStore, withArchive } from '../../src/store/postgres/open.js';
import { planner } from '../support/actors.js';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { scratchFolder } from '../support/files.js';
import { Postgres, query } from '../support/postgres.js';
import { isReady, postgresForFile, verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

/** The database's name says how the server lets a client in. */
const ACCESS = `hostssl tls_only all 127.0.0.1/32 scram-sha-256
hostnossl plain_only all 127.0.0.1/32 scram-sha-256
hostssl client_cert all 127.0.0.1/32 scram-sha-256 clientcert=verify-full
host either,postgres all 127.0.0.1/32 scram-sha-256
`;

const withoutTls = postgresForFile();
let server: Postgres;
let certificates: Record<string, { cert: string; key: string }>;

beforeAll(async () => {
  const [own, client] = [await makeCertificate('database', ['localhost']), await makeCertificate('cortexgate')];
  certificates = { own, client, other: await makeCertificate('other') };
  server = await Postgres.create(
    { ssl: 'on', ssl_ca_file: 'clients.crt' },
    { 'server.crt': own.cert, 'server.key': own.key, 'clients.crt': client.cert, 'pg_hba.conf': ACCESS },
  );
  for (const name of ['tls_only', 'plain_only', 'client_cert', 'either'])
    await query(server.url(), `CREATE DATABASE ${name}`);
});
afterAll(() => server.destroy());

/** Writes the certificates, and puts their paths in place of `own.crt` and the like. */
function withFiles(text: string) {
  const folder = scratchFolder();
  for (const [name, pair] of Object.entries(certificates)) writeCertificate(folder, name, pair);
  return text.replace(/\w+\.(crt|key)/g, `${folder}/$&`);
}

/** Opens the store, and tells how the server sees its connections, or why it did not open. */
async function connectionsOf(url: string) {
  const observer = server.url('postgres?sslmode=disable');
  const since = (await query(observer, 'SELECT now()::text'))[0].now;
  try {
    const store = await openPostgresStore(withFiles(url), 'worker.aint');
    const rows = await query(
      observer,
      `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
       WHERE application_name LIKE 'cortexgate%' AND backend_start > $1`,
      [since],
    );
    await store.close();
    return rows.map(({ ssl }) => (ssl ? 'TLS' : 'plain')).join();
  } catch (error) {
    return String(error);
  }
}

test.each<[string, RegExp]>([
  ['either?sslmode=require', /^TLS$/],
  ['either?sslmode=require&uselibpqcompat=true', /^TLS$/],
  ['either?sslmode=require&sslrootcert=own.crt', /^TLS$/],
  ['either?sslmode=require&sslrootcert=other.crt', /self.signed/],
  ['either?sslmode=require&channel_binding=require', /self.signed/],
  ['either?sslmode=require&channel_binding=require&sslrootcert=own.crt', /^TLS$/],
  ['either?sslmode=verify-ca&sslrootcert=own.crt', /^TLS$/],
  ['either?sslmode=verify-ca&sslrootcert=other.crt', /self.signed/],
  ['either?sslmode=verify-ca', /self.signed/],
  ['either?sslmode=verify-full', /self.signed/],
  ['either?sslmode=verify-full&sslrootcert=system', /self.signed/],
  ['either?sslmode=verify-full&sslrootcert=own.crt', /altnames/],
  ['either?sslmode=verify-full&sslrootcert=own.crt&host=localhost', /^TLS$/],
  ['either?sslmode=verify-full&sslrootcert=missing.crt', /cannot open the store.*(ENOENT|no such file)/],
  ['either?sslrootcert=other.crt', /self.signed/],
  ['either?sslmode=prefer', /^TLS$/],
  ['plain_only?sslmode=prefer', /^plain$/],
  ['plain_only?sslmode=require', /pg_hba/],
  ['either?sslmode=allow', /^plain$/],
  ['tls_only?sslmode=allow', /^TLS$/],
  ['either', /^plain$/],
  ['tls_only', /^TLS$/],
  ['tls_only?sslmode=disable', /no encryption/],
  ['either?sslmode=no-verify', /^TLS$/],
  ['either?ssl=true', /self.signed/],
  ['either?sslmode=required', /sslmode must be one of disable, allow/],
  ['client_cert?sslmode=require', /client certificate/],
  ['client_cert?sslmode=require&sslcert=client.crt&sslkey=client.key', /^TLS$/],
])('%s gives %s', async (path, expected) => {
  expect(await connectionsOf(server.url(path))).toMatch(expected);
});

test('the PGSSL variables count where the URL is silent', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('PGSSLMODE', 'require');
  expect(await connectionsOf(server.url('either'))).toBe('TLS');
  expect(await connectionsOf(server.url('either?sslmode=disable'))).toBe('plain');
  vi.stubEnv('PGSSLROOTCERT', withFiles('other.crt'));
  expect(await connectionsOf(server.url('either'))).toMatch(/self.signed/);
});

test('a server without TLS is refused by require, and used by prefer', async () => {
  const url = await withoutTls().newDatabase();
  await expect(openPostgresStore(`${url}?sslmode=require`, 'worker.aint')).rejects.toThrow('does not support SSL');
  await (await openPostgresStore(`${url}?sslmode=prefer`, 'worker.aint')).close();
  expect(await withArchive(`${url}?sslmode=prefer`, (archive) => archive.chains())).toEqual([]);
});

test('with sslmode=require a gateway serves, reconnects and has its receipts verified', async () => {
  const rig = await Rig.spawn((config) => (config.store = server.url('tls_only?sslmode=require')));
  await expect.poll(() => isReady(rig)).toBe(true);
  await server.stop();
  await server.start();
  await expect.poll(async () => (await rig.push(planner)).status).toBe(200);
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
});

test.each([
  '127.0.0.1:1,127.0.0.1:2/db',
  '127.0.0.1,127.0.0.1/db?target_session_attrs=read-write',
  '[::1]:1,[::1]:2/db',
  '127.0.0.1:1/db?host=127.0.0.1,127.0.0.1',
  '127.0.0.1/db?port=1,2',
])('several hosts, as in %s, get a clear error without the password', async (rest) => {
  const message = await openPostgresStore(`postgres://me:hunter2@${rest}`, 'worker.aint').catch(String);
  expect(message).toContain('lists several hosts');
  expect(message).not.toContain('hunter2');
});

test('a comma in a password is not taken for a list of hosts', async () => {
  const url = withoutTls().url().replace(withoutTls().password, 'a,b');
  await expect(openPostgresStore(url, 'worker.aint')).rejects.toThrow('password authentication failed');
});
