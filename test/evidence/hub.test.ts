import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Actor, planner, worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { claim, pullStatus, renamed, startClaim } from '../support/claimants.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { accepted, outcome, relation } from '../support/signed-documents.js';

const visitor = new Actor('visitor.aint');
const active = ({ name, publicKey }: Actor, changes = {}) => ({
  domain: name,
  status: 'active',
  public_key: publicKey,
  ...changes,
});
const found = (actor: Actor, changes = {}) => ({ status: 'found', record: active(actor, changes) });

async function start(settings = {}, records: Record<string, object> = { [visitor.name]: found(visitor) }) {
  const hub = await Agent.start();
  hub.respond = ({ url }, response) =>
    response.end(JSON.stringify(records[url!.replace('/api/ains/resolve/', '')] ?? { status: 'not_found' }));
  const rig = await Rig.start((config) => {
    config.claims = 'open';
    config.ains = { hub: hub.url, timeout: 20, ...settings };
  });
  return { rig, hub, records };
}

test.each([
  ['under record', found(visitor), 200],
  ['at the top', active(visitor), 200],
  ['suspended', found(visitor, { status: 'suspended' }), 401],
  ['without a status', found(visitor, { status: undefined }), 200],
  ['at the top, without a status', active(visitor, { status: undefined }), 200],
  ['without a status, and not found', { ...found(visitor, { status: undefined }), status: 'not_found' }, 401],
  ['of a null status', found(visitor, { status: null }), 401],
  ['of an empty status', found(visitor, { status: '' }), 401],
  ['about another name', found(visitor, { domain: 'other.aint' }), 401],
  ['without a key', found(visitor, { public_key: undefined }), 401],
  ['with a small-order key', found(visitor, { public_key: `01${'00'.repeat(31)}` }), 401],
  ['not found', { ...found(visitor), status: 'not_found' }, 401],
])('a record that is %s is fetched once, and counts only if it is active', async (_name, record, status) => {
  const { rig, hub } = await start({}, { [visitor.name]: record });
  expect([await pullStatus(rig, visitor), await pullStatus(rig, visitor)]).toEqual([status, status]);
  expect(hub.received).toHaveLength(1);
});

test('a hub gives an identity, and no relation', async () => {
  const { rig } = await start({}, { [visitor.name]: found(visitor, { trust_score: 1, tier: 'core' }) });
  expect(outcome(await rig.push(visitor))).toBe('hold #11051');
  expectRefused(rig, await rig.push(new Actor(visitor.name)), 'bad_proof');
});

test('concurrent requests share one look-up', async () => {
  const { rig, hub } = await start();
  const gate = Promise.all([
    once(hub.server, 'request'),
    expect.poll(() => rig.metric('cortexgate_connections')).toBe(20),
  ]);
  const respond = hub.respond;
  hub.respond = (request, response) => gate.then(() => respond(request, response));
  const statuses = await Promise.all(Array.from({ length: 20 }, () => pullStatus(rig, visitor)));
  await gate;
  expect([statuses, hub.received.length]).toEqual([Array(20).fill(200), 1]);
});

test('positive and negative look-ups both expire from the cache', async () => {
  const { rig, records } = await start({ cache_ttl: 0.2, negative_ttl: 0.2 }, {});
  expect(await pullStatus(rig, visitor)).toBe(401);
  records[visitor.name] = found(visitor);
  await expect.poll(() => pullStatus(rig, visitor)).toBe(200);
  records[visitor.name] = found(visitor, { status: 'revoked' });
  await expect.poll(() => pullStatus(rig, visitor)).toBe(401);
});

test('the hub is not asked about other families, configured names or the agent itself', async () => {
  const actors = ['boss.saint', 'boss.maint', 'tool.waint', planner.name, worker.name].map((name) => new Actor(name));
  const { rig, hub } = await start({}, Object.fromEntries(actors.map((actor) => [actor.name, found(actor)])));
  await rig.reconfigure((config) => (config.actors[worker.name] = undefined));
  for (const actor of actors) expect(await pullStatus(rig, actor), actor.name).toBe(401);
  expect(hub.received).toEqual([]);
});

test('a hub cannot give a key a second name, nor lift a revocation', async () => {
  const [claimant, revoked] = [new Actor('claimant.aint'), new Actor('revoked.aint')];
  const aliases = [planner, claimant, visitor, revoked].map((actor) => renamed(actor, `twin-${actor.name}`));
  const { rig } = await start(
    {},
    Object.fromEntries([visitor, revoked, ...aliases].map((actor) => [actor.name, found(actor)])),
  );
  await claim(rig, claimant);
  await rig.admin('POST', '/revoke', { agent: revoked.name });
  expect(await pullStatus(rig, visitor)).toBe(200);
  for (const actor of [revoked, ...aliases]) expect(await pullStatus(rig, actor), actor.name).toBe(401);
  expect((await startClaim(rig, new Actor(visitor.name))).status).toBe(409);
});

test.each<[string, (hub: Agent) => unknown, number?]>([
  ['is down', (hub) => hub.close()],
  ['never responds', (hub) => (hub.respond = () => undefined), 0.3],
  ['stops halfway', (hub) => (hub.respond = (_request, response) => response.write('{')), 0.3],
  ['responds with 500', (hub) => (hub.respond = (_request, response) => response.writeHead(500).end('{}'))],
  ['responds with HTML', (hub) => (hub.respond = (_request, response) => response.end('<html>'))],
  [
    'sends too large a response',
    (hub) => (hub.respond = (_request, response) => response.end(`{}${' '.repeat(100_000)}`)),
  ],
])(
  'when the hub %s, unknown names get 503 and configured actors are still served',
  async (...[, fail, timeout = 20]) => {
    const { rig, hub } = await start({ timeout });
    fail(hub);
    const response = await rig.push(visitor);
    expectRefused(rig, response, 'unavailable');
    expect(response.headers['retry-after']).toBeDefined();
    expectRefused(rig, await startClaim(rig, new Actor('free.aint')), 'unavailable');
    expect((await rig.push(planner)).status).toBe(200);
    expect((await rig.admin('GET', '/holds')).json.holds).toEqual([]);
  },
);

test('the time-out also covers connecting', async () => {
  const sockets: any[] = [];
  const silentServer = createServer((socket) => sockets.push(socket.resume()));
  await once(silentServer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => sockets.forEach((socket) => socket.destroy(), silentServer.close()));
  const { rig } = await start({ hub: `https://127.0.0.1:${(silentServer.address() as any).port}`, timeout: 0.3 });
  expectRefused(rig, await rig.push(visitor), 'unavailable');
  expect(rig.logs.find(({ code }) => code === 'unavailable').err.message).toContain('did not answer in 0.3 s');
});

test('an expired cache entry is not used while the hub is down, and its documents count again once the hub is back', async () => {
  const { rig, hub } = await start({ cache_ttl: 0.2 });
  await accepted(rig, relation(visitor, [visitor, worker]));
  hub.close();
  await expect.poll(() => pullStatus(rig, visitor)).toBe(503);
  await rig.gateway!.services.afterKeyChange();
  await hub.listen();
  await expect.poll(async () => outcome(await rig.push(visitor))).toBe('admit #15058');
});

test('documents signed with a key end when the hub replaces that key', async () => {
  const { rig, records } = await start({ cache_ttl: 0.2 });
  await accepted(rig, relation(visitor, [visitor, worker]));
  const next = new Actor(visitor.name);
  records[visitor.name] = found(next);
  await expect.poll(() => pullStatus(rig, next)).toBe(200);
  expect(outcome(await rig.push(next))).toBe('hold #11051');
  expect(await pullStatus(rig, visitor)).toBe(401);
});
