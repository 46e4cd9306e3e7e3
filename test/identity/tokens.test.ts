import { createHmac } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toolCall } from '../protocols/support.js';
import { Actor, planner } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { call } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { lab, now, outcome } from '../support/signed-documents.js';
import { bearer, encoded, IssuerKey, type MockIssuer, startWithIssuer } from './issuer.js';
import { pushWith, withIdentityAttester } from './support.js';

test.each(['ES256', 'RS256', 'EdDSA'] as const)('an %s token proves a name, and goes no further', async (alg) => {
  const { rig, issuer, work } = await startWithIssuer(
    (_config, _rig, issuer) => (issuer.keys = [new IssuerKey('k', alg)]),
  );
  const token = issuer.token({ aud: ['other', 'worker'] });
  for (const response of [await work(token), await work(token)]) expect(outcome(response)).toBe('admit #14058');
  expect(rig.agent.received[0].headers['cortex-actor']).toBe('ada.corp.aint');
  expect(rig.receipts().at(-1)).toMatchObject({
    actor: 'ada.corp.aint',
    scheme: 'bearer',
    vouched_by: `issuer:${issuer.url}`,
  });
  expect(JSON.stringify([rig.agent.received, rig.receipts(), rig.logs])).not.toContain(token.split('.')[2]);
  expect((await call(rig.adminUrl, 'GET', '/admin/holds', bearer(token))).status).toBe(401);
});

const unsignedPart = (issuer: MockIssuer, alg) => `${encoded({ alg, kid: 'first' })}.${issuer.token().split('.')[1]}`;
const weak = new IssuerKey('weak', 'RS256', 1024);

test.each<[string, string, (issuer: MockIssuer) => string]>([
  ['another audience', 'bad_proof', (issuer) => issuer.token({ aud: 'other' })],
  ['no audience', 'bad_proof', (issuer) => issuer.token({ aud: undefined })],
  ['no end', 'bad_proof', (issuer) => issuer.token({ exp: undefined })],
  ['an end a second ago', 'stale_proof', (issuer) => issuer.token({ exp: now() - 1 })],
  ['an end long ago', 'stale_proof', (issuer) => issuer.token({ exp: now() - 9999 })],
  ['a start in the future', 'bad_proof', (issuer) => issuer.token({ nbf: now() + 999 })],
  ['no subject', 'bad_proof', (issuer) => issuer.token({ sub: undefined })],
  ['an empty subject', 'bad_proof', (issuer) => issuer.token({ sub: '' })],
  ['a key confirmation', 'bad_proof', (issuer) => issuer.token({ cnf: { jkt: 'abc' } })],
  ["a stranger's signature", 'bad_proof', (issuer) => issuer.token({}, new IssuerKey('first'))],
  ['a short RSA key', 'bad_proof', (issuer) => issuer.token({}, weak)],
  ['no algorithm', 'bad_proof', (issuer) => `${unsignedPart(issuer, 'none')}.`],
  [
    'a MAC keyed with the public key',
    'bad_proof',
    (issuer) => {
      const signed = unsignedPart(issuer, 'HS256');
      return `${signed}.${createHmac('sha256', JSON.stringify(issuer.keys[0]!.jwk)).update(signed).digest('base64url')}`;
    },
  ],
  ['a name that has a key in the config', 'bad_proof', (issuer) => issuer.token({ sub: 'listed' })],
  ["the gateway's own name", 'bad_proof', (issuer) => issuer.token({ sub: 'own' })],
])('a token with %s is %s, on an open route too', async (_name, code, tokenOf) => {
  const { rig, issuer } = await startWithIssuer((config, _rig, issuer) => {
    config.name = 'own.corp.aint';
    config.owners = { 'listed.corp.aint': { public_key: new Actor('listed').publicKey } };
    issuer.keys.push(weak);
  });
  const response = await rig.send('GET', '/docs', bearer(tokenOf(issuer)));
  expectRefused(rig, response, code);
  expect(response.headers['www-authenticate']).toBe('Bearer error="invalid_token"');
});

test("Authorization is the agent's business on a signed request, and where it names no listed issuer", async () => {
  const { rig, issuer, work } = await startWithIssuer();
  const [listed, other] = [bearer(issuer.token()), bearer(issuer.token({ iss: 'https://other.example' }))];
  await rig.send('GET', '/work', { ...planner.jis(), ...listed });
  await rig.send('GET', '/docs', other);
  await rig.send('GET', '/docs', bearer('opaque'));
  expect(rig.agent.received.map(({ headers }) => [headers['cortex-actor'], headers.authorization])).toEqual([
    [planner.name, listed.authorization],
    [undefined, other.authorization],
    [undefined, 'Bearer opaque'],
  ]);
  expectRefused(rig, await work('opaque'), 'unsigned', 3);
  const twice = { authorization: ['Basic abc', listed.authorization] };
  expectRefused(rig, await rig.send('GET', '/docs', twice), 'malformed_proof', 3);
});

test('shadow mode forwards a request whose token is refused, without the token', async () => {
  const { rig, issuer, work } = await startWithIssuer((config) => (config.mode = 'shadow'));
  expect((await work(issuer.token({ aud: 'other' }))).headers['cortex-decision']).toBe('reject');
  expect(rig.agent.received[0].headers).not.toHaveProperty('authorization');
});

test('a token earns no C digit and is never bound, in a request, its hold and advice alike', async () => {
  const { rig, issuer, work } = await startWithIssuer((config) => {
    config.actors['ada.corp.aint'] = {};
    config.policy.intents.docs = { class: 'financial' };
  });
  const held = await work();
  expect(outcome(held)).toBe('hold #10051');
  const ask = (action, sub) => rig.send('GET', `/api/cortex/check?action=${action}`, bearer(issuer.token({ sub })));
  expect((await ask('work', 'ada')).json.route_posture).toBe('#10051');
  expect((await ask('docs', 'bob')).json.decision).toBe('reject');
  const guarded = await rig.send('POST', '/docs', bearer(issuer.token({ sub: 'bob' })), '{}');
  expectRefused(rig, guarded, 'below_floor');
  expect(guarded.json.reason).toContain('a bearer token is none');

  await rig.admin('POST', `/holds/${held.json.id}/approve`);
  const read = async () => (await rig.send('GET', held.headers.location, bearer(issuer.token()))).json;
  await expect.poll(read).toMatchObject({ status: 'delivered', response: { status: 200 } });
  expect(rig.agent.received[0].headers).not.toHaveProperty('authorization');
  expect(rig.receipts().find(({ step }) => step === 'delivering')).toMatchObject({ scheme: 'bearer' });
});

test('a token that has been verified still ends on time, on revocation and on a change of config', async () => {
  const { rig, issuer, work } = await startWithIssuer();
  const [short, ada, bob] = [issuer.token({ exp: now() + 60 }), issuer.token(), issuer.token({ sub: 'bob' })];
  for (const token of [short, ada, bob]) expect((await work(token)).status).toBe(200);
  stepClock(61);
  expectRefused(rig, await work(short), 'stale_proof', 3);
  await rig.admin('POST', '/revoke', { agent: 'ada.corp.aint' });
  expect((await work(ada)).json).toEqual((await work(issuer.token({}, new IssuerKey('first')))).json);
  await rig.reconfigure((config) => (config.issuers.corp.audience = 'other'));
  expectRefused(rig, await work(bob), 'bad_proof', 3);
  await rig.reconfigure((config) => (config.proofs = ['rfc9421']));
  expectRefused(rig, await work(issuer.token({ sub: 'bob', aud: 'other' })), 'malformed_proof', 3);
});

test('a rate limit counts every use of every token of a name', async () => {
  const { rig, issuer, work } = await startWithIssuer((config) => (config.policy.intents.work.rate_limit = '2/hour'));
  const token = issuer.token();
  await work(token);
  await work(token);
  expectRefused(rig, await work(), 'rate_limited', 2);
  expect((await work(issuer.token({ sub: 'bob' }))).status).toBe(200);
});

const rpc = (method, params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });

test('a subscription ends with its token, and the response to a call does not', async () => {
  const { rig, issuer } = await startWithIssuer((config) =>
    config.policy.routes.push(
      { path: '/mcp', protocol: 'mcp', action: 'work', calls: { 'tools/call:look': 'work' } },
      { path: '/a2a', protocol: 'a2a', action: 'work' },
    ),
  );
  const open: any[] = [];
  rig.agent.respond = (_request, response) => {
    open.push(response);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(': open\n\n');
  };
  const headers = { ...bearer(issuer.token({ exp: now() + 60 })), 'content-type': 'application/json' };
  const send = (path, body?) => fetch(rig.url + path, { method: body ? 'POST' : 'GET', headers, body });
  const slowCall = await send('/mcp', toolCall('look'));
  const subscriptions = [
    await send('/work'),
    await send('/mcp', rpc('subscriptions/listen', {})),
    await send('/a2a', rpc('SubscribeToTask', { id: 't' })),
    await send('/a2a/tasks/t:subscribe', '{}'),
  ];
  expect(open).toHaveLength(5);
  stepClock(61);
  for (const response of subscriptions) await expect(response.text()).rejects.toThrow();
  open[0].end(': done\n\n');
  expect(await slowCall.text()).toContain('done');
});

test('the signature of a token is checked once', async () => {
  const { issuer, work } = await startWithIssuer();
  const verify = vi.spyOn(crypto.subtle, 'verify');
  onTestFinished(() => verify.mockRestore());
  const token = issuer.token();
  for (let use = 0; use < 5; use += 1) expect((await work(token)).status).toBe(200);
  expect(verify).toHaveBeenCalledTimes(1);
});

test.each(['closed', 'open'])('a token starts no claim where claims are %s', async (claims) => {
  const { rig, issuer } = await startWithIssuer((config) => (config.claims = claims));
  const body = JSON.stringify({ domain: 'new.aint', public_key: new Actor('new.aint').publicKey });
  expectRefused(rig, await rig.send('POST', '/api/ains/claim/start', bearer(issuer.token()), body), 'unsigned');
});

test('a name made from an email needs that address to be verified', async () => {
  const { rig, issuer, work } = await startWithIssuer((config) => (config.issuers.corp.name = '{email}.corp.aint'));
  expectRefused(rig, await work(issuer.token({ email: 'ada@x.org', email_verified: false })), 'bad_proof');
  await work(issuer.token({ email: 'ada@x.org', email_verified: true }));
  expect(rig.agent.received[0].headers['cortex-actor']).toBe('ada_40x_2eorg.corp.aint');
});

test("no attester can vouch for an issuer's name", async () => {
  const { rig } = await startWithIssuer((config) => {
    withIdentityAttester(config);
    config.attesters[lab.name].names = ['*'];
  });
  expectRefused(rig, await pushWith(rig, new Actor('ada.corp.aint')), 'bad_proof');
  expect((await pushWith(rig, new Actor('ada.agents.aint'))).status).toBe(200);
});
