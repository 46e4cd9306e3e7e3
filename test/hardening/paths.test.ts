import { expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { expectBytesRefused, head, openExceptSecret } from './support.js';

const words = (text: string) => text.trim().split(/\s+/);

async function expectAllRefused(targets: string[], code = 'bad_request', edit = openExceptSecret) {
  const rig = await Rig.start(edit);
  for (const target of targets) await expectBytesRefused(rig, head(`POST ${target}`, 'Connection: close'), code);
}

test('path traversal is refused in every encoding', () =>
  expectAllRefused(
    words(String.raw`
      /docs/../secret /docs/%2e%2e/secret /docs/.%2E/secret /docs/%252e%252e/secret /./secret //secret/docs
      /docs/..;/secret /docs/..%2fsecret /docs/..%5csecret /docs\..\secret /docs/%c0%ae%c0%ae/secret
      /docs/%u002e%u002e/secret /docs/%%32%65%%32%65/secret /docs/..%20/secret /docs/%20../secret /docs/.%09./secret
      /docs/%ef%bc%8e%ef%bc%8e/secret /docs/%e2%80%a5/secret /secret%ef%bc%8fa /docs/.%e2%80%8b./secret
      /secret;x /secret%00 /secret#/../docs /docs#/../secret`),
  ));

test('a target that is not a path is refused', () =>
  expectAllRefused(['http://gateway/secret', 'http:/secret', '*', 'secret', '@gateway/secret', '?/secret', '/\xa0']));

const LOOKALIKES = words(`
  /secret%20 /%20secret /secret%c2%a0/a /%20/secret /secret. /%2573ecret /secret%3fa /secret%23a /%ef%bd%93ecret
  /sec%c2%adret /api/ipoll/push%20 /api/ipoll/%2570ush`);

test('a path that a server could normalise into another route is refused', () => expectAllRefused(LOOKALIKES));

test('a path that a server could normalise into one without a route is refused', () =>
  expectAllRefused(words('/users/%3f/card /users/%20/card /users/a%23/card'), 'bad_request', (config) => {
    openExceptSecret(config);
    config.policy.routes = [{ path: '/users/{id}/card', action: 'docs' }];
  }));

test('shadow mode also refuses a path that a server could normalise into a route that stays enforced', () =>
  expectAllRefused(LOOKALIKES, 'bad_request', (config) => {
    openExceptSecret(config);
    config.policy.intents.secret.class = 'financial';
    config.mode = 'shadow';
  }));

test('letter case, escapes and a final slash lead to the same route', () =>
  expectAllRefused(words('/SECRET /%73ecret /secret/ /%c5%bfecret /secret?/docs /api/%c4%b0poll/push'), 'unsigned'));

test('an unusual path segment that stays within its route reaches the agent as it was sent', async () => {
  const rig = await Rig.start(openExceptSecret);
  const targets = words(
    '/docs/why%3F /docs/c%23 /docs/a%20 /docs/etc. /docs/50%2541 /docs/%e2%80%a6 /docs/... /a?method=b',
  );
  for (const target of targets) await rig.send('GET', target);
  expect(rig.agent.received.map(({ url }) => url)).toEqual(targets);
});

test('a route whose own path has an unusual segment can be reached', async () => {
  const rig = await Rig.start((config) => {
    openExceptSecret(config);
    config.policy.routes.unshift({ path: '/etc./{id}', action: 'docs' });
  });
  expect((await rig.send('GET', '/etc./1')).status).toBe(200);
});

test('the query cannot override the method', () =>
  expectAllRefused(
    words('_method %5Fmethod _METHOD .method +_method a=1;_method _method[] [_method] _method%00').map(
      (key) => `/docs?${key}=DELETE`,
    ),
  ));

test("an ambiguous query or a body cannot select another actor's inbox", async () => {
  const rig = await Rig.start();
  const queries = [
    ...words('agent Agent agent[] [agent] %5Bagent%5D +agent a=1;agent').map((key) => `agent=planner&${key}=worker`),
    // Express and PHP read a thousand parameters, and silently drop the rest.
    `${'a&'.repeat(1000)}agent=planner`,
    `${'&'.repeat(1000)}agent=planner`,
    `agent=planner&a=${'%3B'.repeat(1000)}`,
  ];
  for (const query of queries)
    expectRefused(rig, await rig.send('GET', `/api/ipoll/history?${query}`, planner.jis()), 'bad_request');
  const own = '/api/ipoll/history?agent=planner';
  expectRefused(rig, await rig.send('GET', own, planner.jis(), 'agent=worker'), 'bad_request');
  expect((await rig.send('GET', own, planner.jis())).status).toBe(200);
});
