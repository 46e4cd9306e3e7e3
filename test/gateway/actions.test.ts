import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const start = () =>
  Rig.start(({ policy }) => {
    policy.intents = {
      docs: { required_posture: '#00000' },
      book: {},
      strict: { on_shortfall: 'reject' },
      saints: { families: ['saint'] },
      tied: { require_bound: true },
      synced: { required_posture: '#14078' },
    };
    policy.routes = [
      { method: 'POST', path: '/calendar/{id}/events', action: 'book' },
      ...['strict', 'saints', 'tied', 'synced'].map((action) => ({ path: `/${action}`, action })),
      { method: 'GET', path: '/docs/private', action: 'book' },
      { path: '/docs/**', action: 'docs' },
      { path: '/api/**', action: 'docs' },
    ];
  });

async function startAndSend(actor, line, body = '') {
  const rig = await start();
  const [method, target] = line.split(' ');
  return { rig, response: await rig.send(method, target, actor?.jis(), body) };
}

test.each([
  { actor: undefined, line: 'GET /health', action: 'ipoll_status' },
  { actor: undefined, line: 'HEAD /api/ipoll/status', action: 'ipoll_status' },
  { actor: undefined, line: 'GET /docs/a/b', action: 'docs' },
  { actor: stranger, line: 'GET /api/ipoll/pull/stranger?mark_read=true', action: 'ipoll_pull' },
  { actor: stranger, line: 'GET /api/ipoll/history/stranger.aint', action: 'ipoll_pull' },
  { actor: stranger, line: 'GET /api/ipoll/history?limit=5&agent=stranger', action: 'ipoll_pull' },
  { actor: stranger, line: 'GET /api/wayback/seals/stranger', action: 'wayback_read' },
  { actor: planner, line: 'GET /api/wayback/seals/stranger', action: 'wayback_read_other' },
  { actor: planner, line: 'GET /api/wayback/diff/1/2', action: 'wayback_read_other' },
  { actor: planner, line: 'POST /api/wayback/seal', action: 'wayback_seal' },
  { actor: planner, line: 'POST /api/ipoll/respond', body: '{"poll_id":"m1"}', action: 'ipoll_push' },
  { actor: planner, line: 'POST /API/ipoll/%70ush/', body: messageFrom(planner), action: 'ipoll_push' },
  { actor: planner, line: 'POST /calendar/7/events', action: 'book' },
])('$line is admitted as $action', async ({ actor, line, body, action }) => {
  const { rig } = await startAndSend(actor, line, body);
  expect(rig.agent.received).toMatchObject([{ url: line.split(' ')[1], headers: { 'cortex-action': action } }]);
  expect(rig.agent.received[0]!.headers['cortex-actor']).toBe(actor?.name);
});

test.each([
  ['GET /nowhere', 'unsigned', undefined],
  ['GET /api/ipoll/pull/planner', 'unsigned', undefined],
  ['GET /DOCS/%70rivate/', 'unsigned', undefined],
  ['PUT /api/ipoll/push', 'unsigned', undefined],
  ['PUT /api/ipoll/push', 'no_route', planner],
  ['GET /calendar/7/events', 'no_route', planner],
  ['POST /calendar/7/8/events', 'no_route', planner],
  ['GET /admin/holds', 'no_route', planner],
  ['GET /api/ipoll/pull/worker', 'not_yours', planner],
  ['GET /api/ipoll/history?agent=worker', 'not_yours', planner],
  ['GET /api/ipoll/history', 'bad_request', planner],
  ['GET /api/ipoll/history?agent=planner&agent=worker', 'bad_request', planner],
  ['GET /api/ipoll/history/planner?agent=worker', 'bad_request', planner],
  ['GET /api/wayback/seals/planner', 'below_floor', stranger],
  ['POST /api/airlock/run', 'below_floor', planner],
  ['POST /strict', 'below_floor', stranger],
  ['POST /saints', 'below_floor', planner],
  ['POST /tied', 'below_floor', planner],
  ['POST /synced', 'below_floor', planner],
])('%s is refused as %s', async (line, code, actor) => {
  const { rig, response } = await startAndSend(actor, line);
  expectRefused(rig, response, code);
});

test.each([
  '/../x',
  '/%2e%2E/x',
  '/./x',
  '//x',
  '/a;b',
  '/a\\b',
  '/a%2Fb',
  '/a%5cb',
  '/a%00',
  '/%252e',
  '/%ff',
  '/a#b',
  '?_method=PUT',
])('the target /docs%s is refused', async (rest) => {
  const { rig, response } = await startAndSend(undefined, `GET /docs${rest}`);
  expectRefused(rig, response, 'bad_request');
});

test('without waive_timing an HTTP caller is below T3, and the refusal names the setting', async () => {
  const rig = await Rig.start(({ policy }) => (policy.waive_timing = false));
  const response = await rig.push(planner);
  expectRefused(rig, response, 'below_floor');
  expect(response.json).toMatchObject({ action: 'ipoll_push', route_posture: '#14058', required_posture: '#24358' });
  expect(response.json.reason).toContain('waive_timing');
  expect(rig.logs.some(({ msg }) => msg.includes('waive_timing'))).toBe(true);
});

test.each([
  [undefined, 'hold', '#11051'],
  [{ intents: ['wayback_seal'] }, 'hold', '#14053'],
  [{ expires: '2020-01-01' }, 'hold', '#11056'],
  [{}, 'admit', '#14058'],
  [{ intents: ['ipoll_send'] }, 'admit', '#14058'],
])('with the relation %j a push gets %s at %s', async (relation, decision, posture) => {
  const rig = await Rig.start(({ actors }) => (actors[stranger.name].relation = relation));
  expect((await rig.push(stranger)).headers).toMatchObject({ 'cortex-decision': decision, 'cortex-posture': posture });
  expect(rig.agent.received).toHaveLength(decision === 'admit' ? 1 : 0);
});

test("serves what AInternet's Python client sends: bare names, nulls and escapes", async () => {
  const rig = await Rig.start();
  const body = String.raw`{"from_agent": "planner", "to_agent": "worker", "content": "caf\u00e9", "poll_type": "SYNC", "session_id": null, "metadata": {}}`;
  await rig.send(
    'POST',
    PUSH,
    { ...planner.jis(), 'Content-Type': 'application/json', 'Accept-Encoding': 'gzip' },
    body,
  );
  await rig.send('GET', '/api/ipoll/pull/planner?mark_read=false', planner.jis());
  expect(rig.agent.received).toMatchObject([{ body }, { method: 'GET' }]);
});
