// Writes fixtures/<version>/{sqlite,postgres}/ by running a release. Build the release in a checkout of its own, and then:
//
//   npx tsx test/compatibility/write-fixture.ts <that checkout>/dist/cli/main.js
//
// It needs PostgreSQL's programs, and refuses to replace a fixture: later versions must open it as it was written.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { format } from 'prettier';
import { stringify } from 'yaml';
import { call } from '../support/http.js';
import { dump, Postgres } from '../support/postgres.js';
import { airlock, lane, relation } from '../support/signed-documents.js';
import { applicant, approved, attester, browser, claimant, clientOf, colleague, dismissed } from './support.js';
import { documented, granted, operator, owner, planner, refund, revoked } from './support.js';
import { SESSION, stranger, worker } from './support.js';

assert.ok(process.argv[2], "Give the path of a built release's dist/cli/main.js.");
const cli = resolve(process.argv[2]);

const entries = (actors, fields = {}) =>
  Object.fromEntries(actors.map(({ name, publicKey }) => [name, { public_key: publicKey, ...fields }]));

const CONFIG = {
  name: worker.name,
  upstream: '${FIXTURE_UPSTREAM}',
  listen: '127.0.0.1:0',
  admin: '127.0.0.1:0',
  claims: 'open',
  operators: entries([operator]),
  owners: entries([owner], { notify: '${FIXTURE_WEBHOOK}' }),
  attesters: entries([attester], { attests: ['lane', 'airlock'] }),
  actors: {
    ...entries([worker, stranger, granted, approved, documented, revoked]),
    ...entries([colleague, dismissed], { relation: { intents: ['*'] } }),
    ...entries([planner], { owner: owner.name, relation: { intents: ['*'] } }),
  },
  policy: {
    waive_timing: true,
    intents: {
      read_team: { class: 'read_team' },
      read_profile: { class: 'read_profile' },
      limited: { rate_limit: '2/day' },
      mcp_use: {},
      pay: { class: 'financial' },
    },
    routes: [
      { path: '/team', action: 'read_team' },
      { path: '/profile', action: 'read_profile' },
      { path: '/limited', action: 'limited' },
      { path: '/mcp', protocol: 'mcp', action: 'mcp_use', calls: { 'tools/call:refund': 'pay' } },
    ],
  },
  limits: { hold_wait: '10ms', drain_timeout: '1s' },
};

/** The admin reads whose responses a later version must repeat. The released hold is left out, since it is delivered on opening. */
const viewsOf = ({ held, delivered, failed, rejected }: Record<string, string>, ...calls: string[]) => [
  ...[held, delivered, failed, rejected, ...calls].map((id) => `/holds/${id}`),
  ...['/relations', '/snaft', '/documents', '/claims', '/revocations', '/console/sessions'],
  ...[`/owners/${owner.name}`, `/owners/${owner.name}/feed`],
];

async function json(responding: ReturnType<typeof call>) {
  const response = await responding;
  assert.ok(response.status < 300, response.text);
  return response.json;
}

async function until(condition: () => unknown) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 600, `timed out: ${String(condition)}`);
    await sleep(50);
  }
}

/** The agent and the owner's webhook. It takes no notification, and not the holds that must stay released or fail. */
async function startAgent() {
  const notifications: string[] = [];
  const respond = (request, body: string, response) => {
    if (request.url === '/hook') notifications.push(JSON.parse(body).id);
    if (request.url === '/hook' || body.includes('"released"')) response.statusCode = 503;
    if (body.includes('"failed"')) response.statusCode = 400;
    if (body.includes('"initialize"')) response.setHeader('mcp-session-id', SESSION['mcp-session-id']);
    response.end('taken');
  };
  const server = createServer(
    (request, response) => void text(request).then((body) => respond(request, body, response)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, notifications, url: `http://127.0.0.1:${(server.address() as any).port}` };
}

/** Stores something of every kind, and returns what the tests need to find it again. */
async function populate(gateway: { url: string; adminUrl: string }, notifications: string[]) {
  const { send, admin, push } = clientOf(gateway);
  const submit = (document) => json(send(planner, 'POST', '/api/cortex/evidence', document));

  await json(send(planner, 'POST', '/mcp', { jsonrpc: '2.0', id: 0, method: 'initialize' }));
  for (const sum of [5, 6]) await json(send(planner, 'POST', '/mcp', refund(sum)));
  const [heldCall, pass] = (await json(admin('GET', `/holds?actor=${planner.name}`))).holds.map(({ id }) => id);
  await json(admin('POST', `/holds/${pass}/approve`));

  await json(admin('PUT', `/relations/${granted.name}`, {}));
  await json(admin('DELETE', `/relations/${dismissed.name}`));
  await json(admin('POST', `/holds/${(await json(push(approved))).id}/approve`, { for_seconds: 3600 }));
  await json(admin('POST', '/revoke', { agent: revoked.name, reason: 'its key leaked' }));

  const propose = async (from) =>
    (await json(send(from, 'POST', '/api/snaft/propose', { to: worker.name, ttl: 3600 }))).proposal_id;
  await json(send(worker, 'POST', `/api/snaft/accept/${await propose(planner)}`));
  const proposal = await propose(granted);

  await submit(relation(documented, [operator]));
  await submit(lane(planner, {}, attester));
  const spentAirlock = airlock(planner, '{"run":"spent"}', {}, attester);
  await submit(spentAirlock);
  await json(send(planner, 'POST', '/api/airlock/run', { run: 'spent' }));
  await submit(airlock(planner, '{"run":"attested"}', {}, attester));

  for (const actor of [claimant, applicant])
    await json(send(actor, 'POST', '/api/ains/claim/start', { domain: actor.name, public_key: actor.publicKey }));
  await json(send(claimant, 'POST', '/api/ains/claim/complete'));

  await json(send(owner, 'PUT', `/admin/owners/${owner.name}/overrides/read_team`, { tier: 'never' }));
  await json(admin('PUT', `/owners/${owner.name}/score`, { sync_score: 72 }));
  await json(send(planner, 'GET', '/profile'));
  await json(send(planner, 'GET', '/limited'));

  const token = (await json(admin('POST', '/console/links'))).path.split('=')[1];
  const [target, body] = ['/admin/console/sessions', JSON.stringify({ token, public_key: browser.publicKey })];
  const proof = browser.rfc9421('POST', target, body, { keyid: 'console:link' });
  const signIn = (await json(call(gateway.adminUrl, 'POST', target, proof, body))).key_id;

  const holds: Record<string, string> = {};
  for (const status of ['held', 'rejected', 'delivered', 'failed', 'released']) {
    const id = (holds[status] = (await json(push(stranger, status, {}, { 'idempotency-key': status }))).id);
    if (status === 'held') continue;
    await json(admin('POST', `/holds/${id}/${status === 'rejected' ? 'reject' : 'approve'}`));
    await until(async () => {
      const hold = await json(admin('GET', `/holds/${id}`));
      return hold.status === status && (status === 'rejected' || hold.response);
    });
  }
  await until(() => notifications.length > 0);

  const views = {};
  for (const path of viewsOf(holds, heldCall, pass)) views[path] = await json(admin('GET', path));
  const notification = { id: notifications[0], key: (await json(admin('GET', '/me'))).notification_key };
  const { challenge } = await json(send(planner, 'POST', '/api/mux/route/challenge', { agent: stranger.name }));
  const spentProof = planner.jis();
  await json(call(gateway.url, 'GET', '/health', spentProof));
  return { holds, heldCall, pass, proposal, spentAirlock, signIn, notification, challenge, spentProof, views };
}

async function writeFixture(folder: string, database?: string) {
  const writeFormatted = async (name, content) =>
    writeFileSync(join(folder, name), await format(content, { filepath: name, printWidth: 120, singleQuote: true }));
  mkdirSync(folder);
  const config = { ...CONFIG, store: database && '${FIXTURE_DATABASE}' };
  await writeFormatted('cortexgate.yaml', stringify(config, { aliasDuplicateObjects: false }));

  const agent = await startAgent();
  const env = { FIXTURE_UPSTREAM: agent.url, FIXTURE_WEBHOOK: `${agent.url}/hook`, FIXTURE_DATABASE: database };
  const options = { cwd: folder, env: { ...process.env, ...env } };
  const child = spawn(process.execPath, [cli, 'serve'], { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  let facts;
  try {
    const logs: any[] = [];
    createInterface(child.stdout).on('line', (line) => logs.push(JSON.parse(line)));
    const ready = () => logs.find(({ msg }) => msg === 'ready');
    await until(ready);
    facts = await populate(ready(), agent.notifications);
  } finally {
    child.kill('SIGTERM');
    await exited;
    agent.server.close();
  }
  assert.equal(child.exitCode, 0);
  const writtenAt = Date.now();

  const verified = execFileSync(process.execPath, [cli, 'receipts', 'verify', '--json'], options);
  const [{ count, head, key }] = JSON.parse(verified.toString()).chains;
  await writeFormatted('facts.json', JSON.stringify({ writtenAt, receipts: { count, head, key }, ...facts }));
  if (database) writeFileSync(join(folder, 'database.sql'), await dump(database));
  rmSync(join(folder, 'state/lock'), { force: true });
}

const version = execFileSync(process.execPath, [cli, '--version'], { encoding: 'utf8' }).trim();
const folder = fileURLToPath(new URL(`fixtures/${version}`, import.meta.url));
mkdirSync(folder);
await writeFixture(join(folder, 'sqlite'));
const postgres = await Postgres.create();
try {
  await writeFixture(join(folder, 'postgres'), await postgres.newDatabase());
} finally {
  await postgres.destroy();
}
