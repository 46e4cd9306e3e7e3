import { randomUUID } from 'node:crypto';
import { request } from 'node:http';
import { createSigner, httpbis } from 'http-message-signatures';
import { expect, test } from 'vitest';
import { Transport } from '../../src/client/transport.js';
import { keyPairOf } from '../../src/proof/key-file.js';
import { serve, signAs } from '../protocols/support.js';
import { planner, stranger, worker } from '../support/actors.js';
import { call } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const PREFIX = '/agents/worker';

/** A gateway behind a proxy that strips the prefix. */
async function start(edit?) {
  const ingress = await serve((incoming, response) => {
    const path = incoming.url.slice(PREFIX.length).replace(/^\/?/, '/');
    const forwarded = request(rig.url, { method: incoming.method, path, headers: incoming.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded);
  });
  const rig: Rig = await Rig.start((config) => {
    config.public_url = ingress + PREFIX;
    config.policy.intents = { use: {} };
    config.policy.routes = [{ path: '/**', action: 'use' }];
    edit?.(config);
  });
  return { rig, ingress };
}

async function signed(url, fields) {
  const options = {
    key: createSigner(planner.keys.privateKey, 'ed25519', planner.name),
    fields: ['@method', ...fields],
    params: ['created', 'keyid', 'nonce', 'tag'],
    paramValues: { nonce: randomUUID(), tag: worker.name },
  };
  return (await httpbis.signMessage(options, { method: 'GET', url, headers: {} })).headers;
}

test.each([
  [['@target-uri']],
  [['@path', '@query']],
  [['@path', '@query', '@request-target', '@authority', '@scheme']],
])('a signature over %j of the public URL verifies, once', async (fields) => {
  const { rig, ingress } = await start();
  for (const rest of ['/orders?page=2', '/?a=1', '?a=1']) {
    const headers = await signed(ingress + PREFIX + rest, fields);
    expect((await call(ingress, 'GET', PREFIX + rest, headers)).headers['cortex-posture']).toBe('#14059');
    expect((await call(ingress, 'GET', PREFIX + rest, headers)).json.code).toBe('replayed_proof');
  }
  expect(rig.agent.received.splice(0).map(({ url }) => url)).toEqual(['/orders?page=2', '/?a=1', '/?a=1']);
  expectRefused(
    rig,
    await rig.send('GET', '/orders', await signed(`${ingress}/agents/other/orders`, fields)),
    'bad_proof',
  );
});

test('a direct caller signs the path that it sends, and no signature fits two requests', async () => {
  const { rig } = await start();
  const publicOrders = planner.rfc9421('GET', `${PREFIX}/orders`);
  expectRefused(rig, await rig.send('GET', `${PREFIX}/orders`, publicOrders), 'bad_proof');
  expect((await rig.send('GET', '/orders', publicOrders)).status).toBe(200);
  expect((await rig.bound(planner, 'GET', '/orders')).status).toBe(200);
  expect((await rig.admin('GET', '/holds')).status).toBe(200);
});

test('an ingress that keeps the prefix works too, where the routes have it', async () => {
  const { rig } = await start((config) => (config.policy.routes[0].path = `${PREFIX}/**`));
  expect((await rig.bound(planner, 'GET', `${PREFIX}/orders`)).status).toBe(200);
});

test("the library and an outbound listener sign the public URL, and a hold's Location is under it", async () => {
  const key = keyPairOf('library.aint' as any);
  const { rig, ingress } = await start((config) => (config.actors[key.name] = { public_key: key.key }));
  const transport = new Transport({ url: ingress + PREFIX, key, gateway: worker.name, challenge: true });
  const held = await transport.fetch(PUSH, { method: 'POST', body: messageFrom(stranger, { from_agent: key.name }) });
  const { id }: any = await held.json();
  expect(held.headers.get('location')).toBe(`${ingress}${PREFIX}/api/cortex/holds/${id}`);
  expect(await transport.call('GET', `/api/cortex/holds/${id}`)).toMatchObject({ status: 'held' });

  const home = await Rig.start((config, own) => {
    config.name = planner.name;
    signAs(planner, config, own, { [worker.name]: ingress + PREFIX });
  });
  expect((await call(home.gateway!.outboundUrl, 'GET', '/peers/worker/orders?a=1')).status).toBe(200);
  expect(rig.agent.received).toMatchObject([{ url: '/orders?a=1', headers: { 'cortex-actor': planner.name } }]);
});
