// npx tsx test/compatibility/write-fixture.ts
// Writes fixtures/<version>/ with the code as it is now. A fixture is never written again: later versions must open it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { format } from 'prettier';
import { stringify } from 'yaml';
import { startGateway } from '../../src/app/start-gateway.js';
import { call } from '../support/http.js';
import { relation } from '../support/signed-documents.js';
import {
  claimant,
  clientOf,
  documented,
  granted,
  operator,
  owner,
  planner,
  REFUND,
  revoked,
  stranger,
  worker,
} from './cast.js';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const folder = fileURLToPath(new URL(`fixtures/${version}`, import.meta.url));
mkdirSync(folder);

async function writeFormatted(name, text) {
  writeFileSync(join(folder, name), await format(text, { filepath: name, printWidth: 120, singleQuote: true }));
}

const entries = (...actors) =>
  Object.fromEntries(actors.map(({ name, publicKey }) => [name, { public_key: publicKey }]));
await writeFormatted(
  'cortexgate.yaml',
  stringify({
    name: worker.name,
    upstream: 'http://127.0.0.1:0',
    listen: '127.0.0.1:0',
    admin: '127.0.0.1:0',
    claims: 'open',
    operators: entries(operator),
    owners: entries(owner),
    actors: {
      ...entries(worker, stranger, granted, documented, revoked),
      [planner.name]: { public_key: planner.publicKey, owner: owner.name, relation: { intents: ['*'] } },
    },
    policy: {
      waive_timing: true,
      intents: { read_team: { class: 'read_team' }, mcp_use: {}, pay: { class: 'financial' } },
      routes: [
        { path: '/team', action: 'read_team' },
        { path: '/mcp', protocol: 'mcp', action: 'mcp_use', calls: { 'tools/call:refund': 'pay' } },
      ],
    },
    limits: { hold_wait: '10ms', drain_timeout: '1s' },
  }),
);

const agent = createServer((request, response) => {
  if (request.url === '/mcp') response.setHeader('mcp-session-id', 'lasting');
  response.end('taken');
}).listen(0, '127.0.0.1');
await once(agent, 'listening');
const gateway = await startGateway(join(folder, 'cortexgate.yaml'), {
  overrides: { upstream: `http://127.0.0.1:${(agent.address() as any).port}` },
  log: pino({ level: 'error' }),
});
const { send, admin, push } = clientOf(gateway);

async function must(answering: ReturnType<typeof call>) {
  const { status, text, json } = await answering;
  assert.ok(status < 300, text);
  return json;
}

const holds: Record<string, string> = {};
for (const status of ['held', 'delivered', 'rejected'])
  holds[status] = (await must(push(stranger, status, {}, { 'idempotency-key': status }))).id;
await must(admin('POST', `/holds/${holds.delivered}/approve`));
await must(admin('POST', `/holds/${holds.rejected}/reject`));
while ((await must(admin('GET', `/holds/${holds.delivered}`))).status !== 'delivered') await sleep(50);

await must(send(planner, 'POST', '/mcp', { jsonrpc: '2.0', id: 0, method: 'initialize' }));
await must(send(planner, 'POST', '/mcp', REFUND));
const heldCall = (await must(admin('GET', `/holds?actor=${planner.name}`))).holds[0].id;

await must(admin('PUT', `/relations/${granted.name}`, {}));
const proposal = await must(send(planner, 'POST', '/api/snaft/propose', { to: worker.name, ttl: 3600 }));
await must(send(worker, 'POST', `/api/snaft/accept/${proposal.proposal_id}`));
await must(admin('POST', '/revoke', { agent: revoked.name, reason: 'its key leaked' }));
await must(send(documented, 'POST', '/api/cortex/evidence', relation(documented, [operator])));
await must(send(claimant, 'POST', '/api/ains/claim/start', { domain: claimant.name, public_key: claimant.publicKey }));
await must(send(claimant, 'POST', '/api/ains/claim/complete'));
await must(send(owner, 'PUT', `/admin/owners/${owner.name}/overrides/read_team`, { tier: 'never' }));
await must(admin('PUT', `/owners/${owner.name}/score`, { sync_score: 72 }));
const spentProof = planner.jis();
await must(call(gateway.url, 'GET', '/health', spentProof));

await gateway.stop();
agent.close();
const { seq, head, key } = gateway.services.committer.chain;
const facts = { writtenAt: Date.now(), holds, heldCall, spentProof, receipts: { count: seq, head, key } };
await writeFormatted('facts.json', JSON.stringify(facts));
for (const name of ['lock', 'cortexgate.db-shm', 'cortexgate.db-wal'])
  rmSync(join(folder, 'state', name), { force: true });
