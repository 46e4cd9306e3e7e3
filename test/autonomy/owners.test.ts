import { expect, test } from 'vitest';
import { operator, planner, stranger } from '../support/actors.js';
import { act, feedOf, orphan, otherOwner, override, owner, restart, rival, startWithOwners } from './support.js';

const asOwner = (rig, method, path, body?) => rig.admin(method, path, body, owner);

test("no admin read shows an owner anything about another owner's agents", async () => {
  const rig = await startWithOwners();
  const own = (await act(rig, 'pay')).json.id;
  const foreign = [(await act(rig, 'pay', rival)).json.id, (await act(rig, 'pay', orphan)).json.id];
  await rig.admin('POST', '/console/links', undefined, otherOwner);
  for (const path of [
    '/holds',
    '/holds?order=newest&status=held',
    '/owners',
    '/actors',
    '/activity?admin=true',
    '/receipts',
  ]) {
    const seen = await asOwner(rig, 'GET', path);
    expect(seen.text, path).toContain(planner.name);
    for (const word of [rival.name, orphan.name, otherOwner.name, ...foreign]) expect(seen.text).not.toContain(word);
    expect((await rig.admin('GET', path)).text, path).toContain(rival.name);
  }
  expect((await asOwner(rig, 'GET', '/holds')).json).toMatchObject({ holds: [{ id: own }], pending: 1 });
  expect((await asOwner(rig, 'GET', `/holds?actor=${rival.name}`)).json.holds).toEqual([]);
  expect((await asOwner(rig, 'GET', '/actors?search=rival')).json).toMatchObject({ actors: [], total: 0 });
  const { decisions, series } = (await asOwner(rig, 'GET', '/activity?actor=rival')).json;
  expect([decisions, series.filter(({ hold }) => hold > 0)]).toEqual([[], []]);
  expect((await asOwner(rig, 'GET', '/me')).json).toMatchObject({ name: owner.name, role: 'owner' });
});

test('an owner without agents sees none, and a pending hold follows its agent to a new owner', async () => {
  const rig = await startWithOwners();
  const { id } = (await act(rig, 'pay')).json;
  await rig.reconfigure((config) => (config.actors[planner.name].owner = otherOwner.name));
  expect((await asOwner(rig, 'GET', '/holds')).json).toEqual({ holds: [], pending: 0 });
  expect((await asOwner(rig, 'GET', '/actors')).json.actors).toEqual([]);
  expect((await asOwner(rig, 'GET', '/activity')).json.decisions).toMatchObject([{ hold: id }]);
  expect((await asOwner(rig, 'POST', `/holds/${id}/approve`)).status).toBe(404);
  expect((await rig.admin('GET', `/holds/${id}`, undefined, otherOwner)).status).toBe(200);
});

test("an owner decides its own agents' holds, cannot use for_seconds, and gets 404 for other holds", async () => {
  const rig = await startWithOwners((config) => (config.actors[stranger.name].owner = owner.name));
  const foreign = (await act(rig, 'pay', rival)).json.id;
  for (const [method, verb] of [
    ['GET', ''],
    ['POST', '/approve'],
    ['POST', '/reject'],
  ]) {
    const missing = await asOwner(rig, method, `/holds/h_none${verb}`);
    expect(missing.status).toBe(404);
    expect((await asOwner(rig, method, `/holds/${foreign}${verb}`)).json).toEqual(missing.json);
  }
  expect(await rig.holdStatus(foreign)).toBe('held');

  const unrelated = (await act(rig, 'pay', stranger)).json.id;
  expect((await asOwner(rig, 'POST', `/holds/${unrelated}/approve`)).json.needs).toEqual(['relation']);
  expect((await asOwner(rig, 'POST', `/holds/${unrelated}/reject`)).json.status).toBe('rejected');
  const { id } = (await act(rig, 'pay')).json;
  expect((await asOwner(rig, 'POST', `/holds/${id}/approve`, { for_seconds: 60 })).json.code).toBe('denied');
  await asOwner(rig, 'POST', `/holds/${id}/approve`);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect(rig.agent.received).toHaveLength(1);
});

test("an owner can neither read nor change another's settings, nor learn who is an owner", async () => {
  const rig = await startWithOwners();
  for (const name of [otherOwner.name, 'nobody.aint']) {
    for (const [method, path, body] of [
      ['GET', ''],
      ['GET', '/feed'],
      ['PUT', '/overrides/read_team', { tier: 'never' }],
      ['DELETE', '/overrides/read_team'],
    ] as const)
      expect((await asOwner(rig, method, `/owners/${name}${path}`, body)).json.code).toBe('not_yours');
  }
  expect((await rig.admin('GET', `/owners/${otherOwner.name}`)).json.overrides).toEqual([]);
});

const OPEN_TO_OWNERS = /^\/admin\/(holds|inbox|owners(?!.*score)|console|actors|activity|receipts|budgets|me)\b/;

test('every other admin route is closed to owners, and every route to agents', async () => {
  const rig = await startWithOwners();
  const modules = await Promise.all(
    Object.values((import.meta as any).glob('../../src/servers/admin/endpoints/*.ts')).map((load: any) => load()),
  );
  const endpoints = modules
    .flatMap((module) => Object.values<any>(module).flat())
    .filter((found) => found?.path && found.handle);
  expect(endpoints.length).toBeGreaterThan(25);
  for (const { path, methods } of endpoints) {
    const target = path.replace('/admin', '').replace(/\{\w+\}/g, owner.name);
    for (const caller of OPEN_TO_OWNERS.test(path) ? [planner] : [planner, owner]) {
      const { json } = await rig.admin(methods[0], target, undefined, caller);
      expect(json.code, `${caller.name} ${methods[0]} ${path}`).toBe('denied');
    }
  }
});

test("the feed lists the admitted, held and refused requests of an owner's agents, newest first", async () => {
  const rig = await startWithOwners();
  await override(rig, 'read_profile', 'never');
  await act(rig, 'meet?room=secret-room', planner, { title: 'secret-title' });
  await act(rig, 'profile');
  await act(rig, 'meet', rival);
  await rig.push(planner);
  const { id } = (await act(rig, 'draft')).json;
  await asOwner(rig, 'POST', `/holds/${id}/approve`);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  await restart(rig);
  const feed = await feedOf(rig);
  expect(feed).toMatchObject([
    { type: 'acted', action: 'draft', tier: 'ask_first', hold: id },
    { type: 'held', action: 'draft', class: 'draft_external', hold: id, needs: ['approval'] },
    { type: 'refused', action: 'profile', tier: 'never' },
    { type: 'acted', actor: planner.name, class: 'schedule_internal', tier: 'act_and_tell', request: 'POST /meet' },
  ]);
  expect(JSON.stringify(feed)).not.toContain('secret');
  expect(await feedOf(rig, otherOwner)).toMatchObject([{ actor: rival.name }]);
  expect((await rig.admin('GET', `/owners/${owner.name}/feed?limit=1`)).json.feed).toEqual(feed.slice(0, 1));
});

test('/activity counts and filters decisions, and /actors lists what each agent may do without approval', async () => {
  const rig = await startWithOwners();
  await override(rig, 'read_team', 'never');
  for (const action of ['meet', 'meet', 'pay', 'team']) await act(rig, action);
  const { decisions, series } = (await asOwner(rig, 'GET', '/activity?limit=2')).json;
  expect(decisions).toMatchObject([
    { action: 'team', decision: 'reject', code: 'denied' },
    { action: 'pay', decision: 'hold', posture: '#14059', floor: '#24358' },
  ]);
  const total = (decision) => series.reduce((sum, bucket) => sum + bucket[decision], 0);
  expect(['admit', 'hold', 'reject'].map(total)).toEqual([2, 1, 1]);
  expect((await rig.admin('GET', '/activity?decision=admit')).json.decisions).toHaveLength(2);
  expect((await asOwner(rig, 'GET', '/activity?window=1')).json.code).toBe('bad_request');
  expect((await asOwner(rig, 'GET', '/actors')).json.actors).toMatchObject([
    { agent: planner.name, owner: owner.name, actions: { meet: true, pay: false, team: false } },
  ]);
});

test('the feed marks requests that were forwarded only because of shadow mode', async () => {
  const rig = await startWithOwners((config) => (config.mode = 'shadow'));
  expect((await act(rig, 'send')).status).toBe(200);
  expect(await feedOf(rig)).toMatchObject([{ type: 'acted', tier: 'ask_first', mode: 'shadow' }]);
});

test("a held request's credentials reach the agent, and neither they nor a webhook's URL are shown or logged", async () => {
  const rig = await startWithOwners((config) => {
    config.owners[owner.name].notify = `${config.upstream}/hook/hush-webhook`;
  });
  rig.agent.respond = (request, response) => response.writeHead(request.url!.startsWith('/hook') ? 500 : 200).end();
  const target = '/pay?invoice=7&access_token=hush-query';
  const credentials = { authorization: 'Bearer hush-bearer', cookie: 'id=hush-cookie', 'x-api-key': 'hush-key' };
  const proof = planner.rfc9421('POST', target, '{"sum":5}');
  const { id } = (await rig.send('POST', target, { ...proof, ...credentials }, '{"sum":5}')).json;
  await expect.poll(() => rig.metric('cortexgate_notifications_total', { result: 'failed' })).toBeGreaterThan(0);

  expect((await asOwner(rig, 'GET', `/holds/${id}`)).json.request).toMatchObject({
    target: '/pay?invoice=7&access_token=[hidden]',
    body: '{"sum":5}',
  });
  const paths = ['/holds', `/holds/${id}`, '/owners', `/owners/${owner.name}/feed`, '/actors', '/activity', '/me'];
  for (const person of [owner, operator]) {
    for (const path of paths) {
      const { status, text } = await rig.admin('GET', path, undefined, person);
      expect([status, text.includes('hush')], path).toEqual([200, false]);
    }
  }
  await asOwner(rig, 'POST', `/holds/${id}/approve`);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect(rig.agent.received.find(({ url }) => url === target)?.headers).toMatchObject(credentials);
  const notifications = rig.agent.received.filter(({ url }) => url.startsWith('/hook')).map(({ body }) => body);
  expect(JSON.stringify([notifications, rig.logs, rig.receipts()])).not.toContain('hush');
});
