import { expect, test } from 'vitest';
import { throughOutbound } from '../protocols/support.js';
import { stranger } from '../support/actors.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';
import { expectBytesRefused, head } from './support.js';

const words = (text: string) => text.trim().split(/\s+/);
const BOTH = ['%2F', ';'];

function routes({ policy }) {
  policy.intents = { docs: { required_posture: '#00000' }, secret: {} };
  policy.routes = [
    { path: '/files/secret/**', action: 'secret' },
    { path: '/files/{name}/keys', action: 'secret' },
    { path: '/files/**', action: 'docs', allow_in_path: BOTH },
    { path: '/live/**', action: 'docs', allow_in_path: BOTH, stream: true },
    { path: '/users/{id}/**', action: 'docs', allow_in_path: '%2f' },
    { path: '/work/**', action: 'secret', allow_in_path: BOTH },
    { path: '/plain/**', action: 'docs' },
    { path: '/**', action: 'docs', allow_in_path: BOTH },
  ];
}

test('a path that has one route however it is read reaches the agent as it was sent', async () => {
  const rig = await Rig.start(routes);
  const targets = words(`
    /files/group%2Fproject/issues /files/a%2fb?x=%2F /files/cars;color=red/2024;v=1 /files/a%3Bb /live/a%2Fb;c
    /files/https%3A%2F%2Fexample.com%2F /users/7/a%2Fb /@scope%2Fpackage /page;jsessionid=1`);
  for (const target of targets) await rig.send('GET', target);
  expect(rig.agent.received.map(({ url }) => url)).toEqual(targets);
});

test.each(['enforce', 'shadow'])('a path that a server could take elsewhere is refused in %s mode', async (mode) => {
  const rig = await Rig.start((config) => {
    routes(config);
    config.mode = mode;
    // Shadow mode passes such a path unless it may lead to a route that stays enforced.
    if (mode === 'shadow') config.policy.intents = { docs: { class: 'governance' }, secret: { class: 'financial' } };
  });
  const targets = words(`
    /files/secret%2Fa /files/SECRET;x/a /files/secret%3Bx /files/%2Fsecret /files/;x/secret /files/;x%2Fy/secret
    /files/a%2Fkeys /files/a%2Fb/keys /files/a/keys;x /files/a;x%2Fy/keys /files/a%2Fkeys;x/y /files/secret%20;x
    /files/..%2Fwork /files/a%2F..%2F..%2Fwork /files/..;/work /files/%2e%2e%3B/work /files/a%2F.%2Fb /files/a;..
    /files/%ef%bc%8e%ef%bc%8e%2Fwork /files/a%252Fb;c /files/a%5Cb;c /files/a;%00 /files//a;b /files/a%ef%bc%8fb;c
    /files%2Fsecret /work;x/a /%2Fwork /api%2Fipoll%2Fpush /api/ipoll/push;x /api/ipoll/pull/a%2Fb /files/a;_method=PUT
    /users/a%2Fb/c /users/7/a;b /users/7/a%3Bb /plain/a%2Fb /plain/a;b`);
  for (const target of targets) await expectBytesRefused(rig, head(`POST ${target}`, 'Connection: close'));
});

test('such a path can be signed by an outbound listener, and held and delivered', async () => {
  const rig = await Rig.start(routes);
  const peer = new URL(await throughOutbound(rig));
  expect((await call(peer.origin, 'GET', `${peer.pathname}/work/a%2Fb;c`)).status).toBe(200);
  expect((await call(peer.origin, 'GET', `${peer.pathname}/..%2Fadmin`)).status).toBe(400);
  const { json } = await rig.bound(stranger, 'POST', '/work/d%2Fe;f', {});
  await rig.admin('POST', `/holds/${json.id}/approve`);
  await expect.poll(() => rig.agent.received.map(({ url }) => url)).toEqual(['/work/a%2Fb;c', '/work/d%2Fe;f']);
});

test.each([{ path: '/a/{id}' }, { path: '/a/**', protocol: 'a2a' }])(
  'the route %j cannot allow them',
  async (route) => {
    const started = Rig.start((config) => {
      routes(config);
      config.policy.routes = [{ ...route, action: 'docs', allow_in_path: ';' }];
    });
    await expect(started).rejects.toThrow(/allow_in_path: needs a path that ends in/);
  },
);
