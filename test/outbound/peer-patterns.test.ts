import { expect, test } from 'vitest';
import { peersSchema, peerUrl } from '../../src/config/peers.js';
import { requireName } from '../../src/core/names.js';
import { signAs } from '../protocols/support.js';
import { worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { call } from '../support/http.js';
import { PUSH, Rig } from '../support/rig.js';

const PEERS = {
  '*.aint': 'http://*.svc.test',
  '*.agents.aint': 'http://*.agents.test:8080/base/',
  'team-*.agents.aint': 'https://hub.test/teams/*',
  'x*y.far.aint': 'http://*.far.test',
  '*.hub.aint': 'https://hub.test',
  'own.agents.aint': 'http://own.test',
};

test.each([
  ['planner.agents', 'http://planner.agents.test:8080/base'],
  ['planner.others', 'http://planner.others.svc.test'],
  ['team-a.agents', 'https://hub.test/teams/a'],
  ['any.hub', 'https://hub.test'],
  ['own.agents', 'http://own.test'],
  ['x.y.far', undefined],
  ['root.saint', undefined],
])('the peer %s is at %s', (name, url) => {
  expect(peerUrl(peersSchema.parse(PEERS), requireName(name))).toBe(url);
});

test.each([
  ['*.aint', 'http://*', 'needs a domain'],
  ['*.aint', 'http://agents.*:8080', 'needs a domain'],
  ['*.aint', 'http://*.', 'needs a domain'],
  ['*.aint', 'http://*.test/*', 'only one'],
  ['one.aint', 'http://*.test', 'must be a pattern'],
])('%s: %s is refused', (name, url, cause) => {
  expect(peersSchema.safeParse({ [name]: url }).error?.issues).toMatchObject([
    { message: expect.stringContaining(cause) },
  ]);
});

test("a pattern leads to each peer with that peer's tag, and leaves the gateway its own messages", async () => {
  const peer = await Agent.start();
  const rig = await Rig.start((config, rig) => signAs(worker, config, rig, { '*.aint': `${peer.url}/*` }));
  const url = rig.gateway!.outboundUrl!;
  const push = (name) => call(url, 'POST', PUSH, {}, JSON.stringify({ to_agent: name, content: 'Hello' }));
  await call(url, 'GET', '/peers/one/x');
  await push('two.aint');
  await push(worker.name);
  expect((await call(url, 'GET', '/peers/admin/holds')).json.code).toBe('denied');
  expect(peer.received.map(({ url, headers }) => [url, /tag="(.*?)"/.exec(headers['signature-input'])![1]])).toEqual([
    ['/one/x', 'one.aint'],
    [`/two${PUSH}`, 'two.aint'],
  ]);
});
