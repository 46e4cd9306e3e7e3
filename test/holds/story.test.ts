import { expect, test } from 'vitest';
import { hideInJson, hideInTarget } from '../../src/holds/hide-credentials.js';
import { keptRequest } from '../../src/holds/story.js';
import { act, owner, restart, startWithOwners } from '../autonomy/support.js';
import { operator, planner } from '../support/actors.js';
import { post } from '../support/owners-and-agents.js';

test('a finished hold keeps what was asked, who decided and why, and no credential', async () => {
  const rig = await startWithOwners((config) => {
    Object.assign(config.policy.intents.pay, {
      approvals: 2,
      rules: [{ when: 'args.amount > 50', then: 'ask' }],
    });
  });
  const body = '{"amount":120,"card":{"api_key":"SECRET-1"},"max_tokens":7}';
  const headers = { authorization: 'Bearer SECRET-2', cookie: 'a=SECRET-3', 'content-type': 'application/json' };
  const { id } = (await post(rig, planner, '/pay?access_token=SECRET-4&x=1', body, headers)).json;
  await rig.admin('POST', `/holds/${id}/approve`, { note: 'Invoice 7.' }, owner);
  await rig.admin('POST', `/holds/${id}/approve`, { note: 'Agreed.' });
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect(rig.agent.received[0]!.body).toBe(body);
  await restart(rig);

  const at = expect.stringMatching(/^\d{4}-.*Z$/);
  expect((await rig.admin('GET', `/holds/${id}`, undefined, owner)).json).toMatchObject({
    request: { target: '/pay?access_token=[hidden]&x=1', body: body.replace('SECRET-1', '[hidden]') },
    response: { status: 200 },
    steps: [
      { step: 'held', at, needs: ['approval'], rules: [expect.stringContaining('args.amount > 50')] },
      { step: 'approved', at, by: owner.name, note: 'Invoice 7.' },
      { step: 'approved', at, by: operator.name, note: 'Agreed.' },
      { step: 'released', at },
      { step: 'delivered', at, reason: 'The agent answered 200.' },
    ],
  });
  const { store } = rig.gateway!.services;
  expect(
    JSON.stringify([await store.hold(id), await store.heldRequest(id), await store.keptRequest(id), rig.receipts()]),
  ).not.toContain('SECRET');
  expect(rig.receipts().filter(({ step }) => step === 'approved')).toMatchObject([
    { hold: id, by: owner.name, note: 'Invoice 7.' },
    { hold: id, by: operator.name, note: 'Agreed.' },
  ]);
});

test('a rejected hold names who rejected it, and keeps only the start of a large body', async () => {
  const rig = await startWithOwners();
  const { id } = (await act(rig, 'pay', planner, { text: 'é'.repeat(50_000) })).json;
  await rig.admin('POST', `/holds/${id}/reject`, { note: 'No.' }, owner);
  const { request, steps } = (await rig.admin('GET', `/holds/${id}`)).json;
  expect(request).toMatchObject({ body: `{"text":"${'é'.repeat(32_763)}`, truncated: true });
  expect(steps.at(-1)).toMatchObject({ step: 'rejected', by: owner.name, note: 'No.' });
});

test.each([
  ['{"Password" : "a", "n": 1}', '{"Password" : "[hidden]", "n": 1}'],
  [
    '{"credentials":{"user":"a","pins":[1]},"to":["b"]}',
    '{"credentials":{"user":"[hidden]","pins":["[hidden]"]},"to":["b"]}',
  ],
  ['[{"t\\u006fken":"a"},"token"]', '[{"t\\u006fken":"[hidden]"},"token"]'],
  ['{"max_tokens":5,"tokens":["a"],"secretary":"b"}', '{"max_tokens":5,"tokens":["[hidden]"],"secretary":"b"}'],
  ['{"secret":"cut he', '{"secret":"[hidden]"'],
])('%s is kept as %s', (body, kept) => expect(hideInJson(body)).toBe(kept));

test('a count of tokens in a query is no credential', () => {
  expect(hideInTarget('/token?max_tokens=100&token=100;apiKey=a=b')).toBe(
    '/token?max_tokens=100&token=[hidden];apiKey=[hidden]',
  );
});

const multipart = (password: string, file: string) =>
  `--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n${password}\r\n` +
  `--b\r\nContent-Disposition: form-data; name="file"; filename="token.bin"\r\n\r\n${file}\r\n--b--\r\n`;
const FORM = 'application/x-www-form-urlencoded';

test.each([
  [FORM, 'api%5Fkey=a&user%5Bpwd%5D=b&author=c', 'api%5Fkey=[hidden]&user%5Bpwd%5D=[hidden]&author=c'],
  [FORM, 'name=\xe9&password=a', 'name=\xe9&password=[hidden]'],
  ['text/plain', 'sig=a&design=b', 'sig=[hidden]&design=b'],
  ['text/plain', 'Is the token = 5?', 'Is the token = 5?'],
  ['application/json', '{"Cookie":"a","cookies":"b"}', '{"Cookie":"[hidden]","cookies":"b"}'],
  ['multipart/form-data; boundary=b', multipart('a\r\nb', '\xff'), multipart('[hidden]', '\xff')],
  ['multipart/form-data; boundary="b"', multipart('a', '{"jwt":"a"}'), multipart('[hidden]', '{"jwt":"[hidden]"}')],
])('a finished hold keeps no credential of the %s body %j', (type, sent, expected) => {
  const kept = keptRequest({ target: '/', headers: ['content-type', type], body: Buffer.from(sent, 'latin1') });
  expect(Buffer.from(kept.body, kept.body_encoding).toString('latin1')).toBe(expected);
});

test("a credential in the agent's answer reaches the sender, and not those who decide", async () => {
  const rig = await startWithOwners();
  rig.agent.respond = (_request, response) => response.end('{"id":7,"api_key":"SECRET"}');
  const { id } = (await act(rig, 'pay', planner)).json;
  await rig.admin('POST', `/holds/${id}/approve`, {}, owner);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect((await rig.admin('GET', `/holds/${id}`)).json.response.body).toBe('{"id":7,"api_key":"[hidden]"}');
  expect((await rig.gateway!.services.store.hold(id))!.response!.body).toContain('SECRET');
});
