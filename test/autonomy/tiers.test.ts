import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Actor, operator, planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { act, decisionOn, orphan, override, owner, restart, rival, setScore, startWithOwners } from './support.js';

const OWNER = `/owners/${owner.name}`;
const classView = async (rig, name) => (await rig.admin('GET', OWNER)).json.classes.find((view) => view.class === name);

test.each([
  [0, 'profile team'],
  [59.9, 'profile team'],
  [60, 'profile team meet'],
  [79, 'profile team meet'],
  [80, 'profile team meet draft'],
  [100, 'profile team meet draft'],
])('at a score of %d, only these actions need no approval: %s', async (score, alone) => {
  const rig = await startWithOwners((config) => (config.owners[owner.name].sync_score = score));
  for (const action of ['profile', 'team', 'meet', 'draft', 'send', 'pay', 'govern']) {
    const { status, json } = await act(rig, action);
    expect([status, json.needs], action).toEqual(alone.includes(action) ? [200, undefined] : [202, ['approval']]);
  }
  expect(rig.agent.received.map(({ url }) => url.slice(1)).join(' ')).toBe(alone);
});

test("a hold names the score that it needs, and the score of the acting agent's owner", async () => {
  const rig = await startWithOwners();
  expect((await act(rig, 'draft')).json.reason).toContain('needs sync_score 80; this owner has 65');
  expect((await act(rig, 'meet', orphan)).json.reason).toContain('needs sync_score 60; this agent has no owner');
  expect(await decisionOn(rig, 'draft', rival)).toBe('admit');
  expect(await classView(rig, 'draft_external')).toMatchObject({
    tier: 'ask_first',
    source: 'score',
    locked: { needs_score: 80, has_score: 65 },
    actions: ['draft'],
  });
});

test('a higher score or a looser override releases waiting holds, and the tier "never" rejects them', async () => {
  const rig = await startWithOwners();
  const [draft, send, pay] = [await act(rig, 'draft'), await act(rig, 'send'), await act(rig, 'pay')];
  await setScore(rig, 80);
  await expect.poll(() => rig.holdStatus(draft.json.id)).toBe('delivered');
  expect(await rig.holdStatus(send.json.id)).toBe('held');
  await override(rig, 'send_external', 'act_and_report');
  await expect.poll(() => rig.holdStatus(send.json.id)).toBe('delivered');
  await override(rig, 'financial', 'never');
  await expect.poll(() => rig.holdStatus(pay.json.id)).toBe('rejected');
  expectRefused(rig, await act(rig, 'pay'), 'denied', 2);
});

test('an override takes precedence over the score, and one for a context over one for the whole class', async () => {
  const rig = await startWithOwners();
  const decisions = async () => [await decisionOn(rig, 'meet'), await decisionOn(rig, 'party')];
  expect(await decisions()).toEqual(['admit', 'admit']);
  await override(rig, 'schedule_internal', 'never');
  expect(await decisions()).toEqual(['reject', 'reject']);
  await override(rig, 'schedule_internal', 'act_and_tell', { context: 'work' });
  expect(await decisions()).toEqual(['admit', 'reject']);
  expect((await act(rig, 'party?context=work', planner, { context: 'work' })).status).toBe(403);
  expect(await decisionOn(rig, 'party', rival)).toBe('admit');
  await rig.admin('DELETE', `${OWNER}/overrides/schedule_internal?context=work`, undefined, owner);
  expect(await decisions()).toEqual(['reject', 'reject']);
  await rig.admin('DELETE', `${OWNER}/overrides/schedule_internal`, undefined, owner);
  expect(await decisions()).toEqual(['admit', 'admit']);
});

test("an operator's override can only tighten, and operator and owner cannot remove each other's", async () => {
  const rig = await startWithOwners();
  const path = `${OWNER}/overrides/send_external`;
  await override(rig, 'send_external', 'act_and_tell', { by: operator });
  expect(await decisionOn(rig, 'send')).toBe('hold');
  await override(rig, 'send_external', 'never', { by: operator });
  expect((await rig.admin('DELETE', path, undefined, owner)).json.code).toBe('not_found');
  await override(rig, 'send_external', 'act_and_tell');
  expect(await decisionOn(rig, 'send')).toBe('reject');
  expect(await classView(rig, 'send_external')).toMatchObject({ tier: 'never', source: 'operator' });
  expect((await rig.admin('DELETE', path)).status).toBe(200);
  expect((await rig.admin('DELETE', path)).json.code).toBe('not_found');
  expect(await decisionOn(rig, 'send')).toBe('admit');
});

test('the config sets thresholds and adds classes, and no owner can allow a class that it forbids', async () => {
  const rig = await startWithOwners((config) => {
    config.autonomy = {
      classes: {
        schedule_internal: { min_score: 70 },
        draft_external: { min_score: 50 },
        deploy: { tier: 'act_and_report', min_score: 90 },
        wipe: { tier: 'never' },
      },
    };
    config.policy.intents.team.class = 'deploy';
    config.policy.intents.profile.class = 'wipe';
  });
  expect((await act(rig, 'meet')).json.reason).toContain('needs sync_score 70');
  expect(await decisionOn(rig, 'draft')).toBe('admit');
  expect([await decisionOn(rig, 'team'), await decisionOn(rig, 'team', rival)]).toEqual(['hold', 'admit']);
  expect((await override(rig, 'wipe', 'ask_first')).json.code).toBe('denied');
  expect(await decisionOn(rig, 'profile')).toBe('reject');
});

test('a declared class can only tighten, and an unknown one asks first', async () => {
  const rig = await startWithOwners((config) => (config.policy.intents.ipoll_push = { class: 'read_team' }));
  const declaring = async (name) => (await rig.push(planner, { metadata: { action_class: name } })).status;
  expect(await declaring('schedule_internal')).toBe(200);
  expect(await declaring('send_external')).toBe(202);
  expect(await declaring('no such class')).toBe(202);
  await override(rig, 'read_team', 'never');
  expect(await declaring('read_profile')).toBe(403);
});

test('scores and overrides survive a restart, and a score overrides the config until that entry is edited', async () => {
  const rig = await startWithOwners();
  const score = async () => (await rig.admin('GET', OWNER)).json.sync_score;
  await setScore(rig, 85);
  await override(rig, 'read_team', 'never');
  await restart(rig, (config) => (config.owners['sales.aint'].sync_score = 1));
  expect([await decisionOn(rig, 'draft'), await decisionOn(rig, 'team')]).toEqual(['admit', 'reject']);
  await restart(rig, (config) => (config.owners[owner.name].sync_score = 10));
  expect([await score(), await decisionOn(rig, 'draft')]).toEqual([10, 'hold']);
  await expect.poll(() => rig.receipts().some(({ step }) => step === 'score_lapsed')).toBe(true);
  await rig.reconfigure((config) => (config.owners[owner.name].sync_score = 65));
  expect(await score()).toBe(65);
  await setScore(rig, 0);
  expect(await score()).toBe(0);
  expect((await rig.admin('DELETE', `${OWNER}/score`)).json.sync_score).toBe(65);
});

test("when an owner's key is replaced, its loosening overrides end and its tightening ones stay", async () => {
  const rig = await startWithOwners();
  await override(rig, 'send_external', 'act_and_tell');
  await override(rig, 'schedule_internal', 'never');
  await override(rig, 'read_team', 'act_and_tell');
  await override(rig, 'read_profile', 'never');
  await override(rig, 'read_profile', 'act_and_tell', { context: 'work' });
  await rig.reconfigure((config) => {
    config.autonomy = { classes: { read_team: { tier: 'ask_first' } } };
    config.policy.intents.profile.context = 'work';
  });
  const decisions = () => Promise.all(['send', 'meet', 'team', 'profile'].map((action) => decisionOn(rig, action)));
  expect(await decisions()).toEqual(['admit', 'reject', 'admit', 'admit']);
  await rig.reconfigure((config) => (config.owners[owner.name].public_key = new Actor(owner.name).publicKey));
  expect(await decisions()).toEqual(['hold', 'reject', 'hold', 'reject']);
});

test.each([
  ['/score', { sync_score: 101 }, 'bad_request'],
  ['/score', { sync_score: -1 }, 'bad_request'],
  ['/score', { sync_score: null }, 'bad_request'],
  ['/overrides/read_team', { tier: 'always' }, 'bad_request'],
  ['/overrides/read_team', { tier: 'never', context: 'two words' }, 'bad_request'],
  ['/overrides/read_team', { tier: 'never', by: 'owner' }, 'bad_request'],
  ['/overrides/juggling', { tier: 'never' }, 'not_found'],
  ['/overrides/Financial', { tier: 'act_and_report' }, 'denied'],
])('PUT %s %j is %s, and changes nothing', async (path, body, code) => {
  const rig = await startWithOwners();
  expect((await rig.admin('PUT', OWNER + path, body)).json.code).toBe(code);
  expect((await rig.admin('GET', OWNER)).json).toMatchObject({ sync_score: 65, overrides: [] });
});

test('config/assistant.yaml, with its keys filled in, books meetings and does not pay', async () => {
  const assistant = new Actor('assistant.aint');
  const keys = [operator, owner, assistant].map(({ publicKey }) => publicKey);
  const text = readFileSync(new URL('../../config/assistant.yaml', import.meta.url), 'utf8')
    .replace(/^# (?=\w+:$| )/gm, '')
    .replace(/PUBLIC_KEY/g, () => keys.shift()!);
  const { operators, owners, actors, policy } = parse(text);
  const rig = await Rig.start((config) => Object.assign(config, { operators, owners, actors, policy }));
  for (const path of ['calendar/events', 'mail/drafts', 'mail/send', 'payments'])
    expect(await decisionOn(rig, path, assistant), path).toBe(path === 'calendar/events' ? 'admit' : 'hold');
});
