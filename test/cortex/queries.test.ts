import { expect, test } from 'vitest';
import { type Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { withAttester } from '../support/signed-documents.js';

const start = (discovery = 'open', edit?) =>
  Rig.start((config) => {
    config.discovery = discovery;
    config.policy.intents = { book: {}, saints: { families: ['saint'] }, pay: { class: 'financial' } };
    edit?.(config);
  });

const getJson = async (rig: Rig, target, caller?: Actor) => (await rig.send('GET', target, caller?.jis())).json;
const check = (rig: Rig, query) => getJson(rig, `/api/cortex/check?${query}`);

test.each<[string, object]>([
  ['agent=PLANNER&action=ipoll_send', { agent: 'planner.aint', action: 'ipoll_push', allowed: true, band: 'admit' }],
  ['agent=planner&action=task_send', { allowed: false, decision: 'hold', needs: ['snaft'] }],
  ['agent=planner&action=pay', { decision: 'hold', route_posture: '#14059', needs: ['approval'] }],
  ['agent=planner&action=ipoll_push&target=elsewhere', { decision: 'reject' }],
  ['agent=planner&action=fly', { allowed: false, required_posture: null }],
  ['agent=planner&action=fly&required_posture=%2314000', { allowed: true, required_posture: '#14000' }],
  ['agent=stranger&action=book&required_posture=%2300000', { allowed: false, required_posture: '#24358' }],
  ['agent=planner&action=book&required_posture=%2305000', { allowed: false, required_posture: '#25358' }],
  ['agent=planner&action=ains_admin', { allowed: false }],
  ['agent=root.saint&action=ains_admin', { allowed: true, band: 'elevated' }],
  ['agent=nobody&action=ipoll_pull', { allowed: false, route_posture: '#00000', band: 'dark' }],
])('check?%s', async (query, expected) => {
  expect(await check(await start(), query)).toMatchObject(expected);
});

test('a malformed query is refused', async () => {
  const rig = await start();
  for (const query of [
    'agent=planner',
    'action=book',
    'agent=a%20b&action=book',
    'agent=a&agent=b&action=book',
    'agent=a&action=book&required_posture=high',
  ])
    expectRefused(rig, await rig.send('GET', `/api/cortex/check?${query}`), 'bad_request');
});

test('check names each digit that is below the floor, and the command that raises it', async () => {
  const rig = await start('open', (config) => {
    withAttester(config);
    config.policy.waive_timing = false;
  });
  expect((await check(rig, 'agent=stranger&action=task_send')).gaps).toMatchObject([
    { digits: ['C', 'M'], command: 'cortexgate relations grant stranger.aint --intents ipoll_push_task' },
    { need: 'snaft', command: expect.stringContaining('cortexgate snaft propose') },
    { digits: ['T'], command: 'cortexgate attest lane --subject stranger.aint --lane 3' },
  ]);
  expect((await check(rig, 'agent=stranger&action=x&required_posture=%2312000')).reason).toContain('challenge');
  expect((await check(rig, 'agent=stranger&action=x&required_posture=%2313000')).reason).toContain('SNAFT');
  expect((await check(rig, 'agent=stranger&action=x&required_posture=%2315008')).reason).toContain('by an operator');
  expect(rig.receipts()).toEqual([]);
});

test('check assumes no bound proof when the config accepts none', async () => {
  const rig = await start('open', (config) => (config.proofs = ['jis']));
  expect((await check(rig, 'agent=planner&action=snaft_accept')).allowed).toBe(false);
  expect((await check(rig, 'agent=root.saint&action=ains_admin')).allowed).toBe(true);
});

test('permissions and resolve agree with check', async () => {
  const rig = await start();
  const permissions = await getJson(rig, '/api/cortex/permissions/planner');
  expect(permissions).toMatchObject({
    route_posture: '#14058',
    legacy_label: 'verified',
    actions: { book: true, pay: false },
  });
  for (const [action, allowed] of Object.entries(permissions.actions)) {
    const required_posture = permissions.required_posture[action];
    expect(await check(rig, `agent=planner&action=${action}`)).toMatchObject({ allowed, required_posture });
  }
  const resolved = await getJson(rig, '/api/ains/resolve/planner');
  expect(resolved).toMatchObject({ status: 'found', public_key: planner.publicKey, route_posture_ok: true });
  expect((await getJson(rig, '/api/ains/resolve/planner?action=saints')).route_posture_ok).toBe(false);
  expect((await getJson(rig, '/api/ains/resolve/stranger')).route_posture_ok).toBe(false);
});

const QUERIES = [
  '/api/cortex/check?agent=NAME&action=ipoll_push',
  '/api/cortex/check?agent=NAME&action=ipoll_status',
  '/api/cortex/check?agent=NAME&action=book&target=elsewhere',
  '/api/cortex/check?agent=NAME&action=fly&required_posture=%2310000',
  '/api/cortex/permissions/NAME',
  '/api/ains/resolve/NAME',
  '/api/ains/resolve/NAME?action=book',
];

async function responsesAbout(rig: Rig, name: string, caller?: Actor) {
  const responses = await Promise.all(
    QUERIES.map((target) => rig.send('GET', target.replace('NAME', name), caller?.jis())),
  );
  return responses.map(({ status, text }) => `${status} ${text.replaceAll(name, 'NAME')}`);
}

test.each([
  ['an unsigned caller', undefined],
  ['another actor', stranger],
])('with discovery: related, %s cannot tell a known name from an unknown one', async (_name, caller) => {
  const rig = await start('related');
  const unknown = await responsesAbout(rig, 'nobody.aint', caller);
  for (const { name } of [planner, operator]) expect(await responsesAbout(rig, name, caller)).toEqual(unknown);
  expect(unknown[0]).toContain('Sign the question');
  expect((await getJson(rig, '/api/ains/resolve/worker', caller)).public_key).toBe(worker.publicKey);
  expect('book' in (await getJson(rig, '/api/cortex/permissions/planner', caller)).actions).toBe(caller !== undefined);
});

test('the actor itself, operators and the agent see what discovery: open shows, and a revoked name looks unknown', async () => {
  const [rig, open] = [await start('related'), await start()];
  for (const caller of [planner, operator, worker])
    expect(await responsesAbout(rig, planner.name, caller)).toEqual(await responsesAbout(open, planner.name));
  await open.admin('POST', '/revoke', { agent: planner.name });
  expect(await responsesAbout(open, planner.name)).toEqual(await responsesAbout(open, 'nobody.aint'));
});
