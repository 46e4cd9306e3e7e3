import { expect, test } from 'vitest';
import { approve, signAs } from '../protocols/support.js';
import { planner, stranger, worker } from '../support/actors.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';

const respondWith = (rig: Rig, body) =>
  (rig.agent.respond = (_request, response) => response.end(JSON.stringify(body)));

/** Sends an unsigned POST to the outbound listener, as an agent would. */
const post = (rig: Rig, path, body) => call(rig.gateway!.outboundUrl, 'POST', path, {}, JSON.stringify(body));
const ack = (rig: Rig, poll_id) => post(rig, '/api/ipoll/respond', { poll_id, response: 'done', from_agent: 'worker' });

async function twoAgents() {
  const plannerRig = await Rig.prepare((config) => {
    config.name = planner.name;
    config.actors[worker.name].relation = {};
  });
  const workerRig = await Rig.start((config, rig) => signAs(worker, config, rig));
  plannerRig.write((config, rig) => signAs(planner, config, rig, { worker: workerRig.url }));
  await plannerRig.start();
  await workerRig.reconfigure((config) => (config.outbound.peers = { planner: plannerRig.url }));
  const push = (fields = {}) =>
    post(plannerRig, '/api/ipoll/push', { from_agent: 'planner', to_agent: 'worker', ...fields });
  return { plannerRig, workerRig, push };
}

test('two agents exchange PUSH, TASK and ACK with no signing code', async () => {
  const { plannerRig, workerRig, push } = await twoAgents();
  respondWith(workerRig, { id: 'm1' });
  expect((await push()).headers['cortex-posture']).toBe('#14059');
  const proposal = await post(plannerRig, '/peers/worker/api/snaft/propose', { to: 'worker', scope: ['execute:task'] });
  expect((await post(workerRig, `/api/snaft/accept/${proposal.json.proposal_id}`, {})).status).toBe(200);
  respondWith(workerRig, { id: 'm2' });
  expect((await push({ poll_type: 'TASK' })).status).toBe(200);
  expect((await ack(workerRig, 'm2')).status).toBe(200);

  const actions = workerRig.agent.received.map(({ headers }) => headers['cortex-action']);
  expect(actions).toEqual(['ipoll_push', 'ipoll_push_task']);
  expect(plannerRig.agent.received).toMatchObject([
    { url: '/api/ipoll/respond', headers: { 'cortex-actor': worker.name }, body: expect.stringContaining('m2') },
  ]);
});

test('an ACK finds the sender of a message that was held, or pulled', async () => {
  const { plannerRig, workerRig, push } = await twoAgents();
  respondWith(workerRig, { id: 'held' });
  const held = await push({ poll_type: 'TASK' });
  await approve(workerRig, held.json.id);
  await expect.poll(async () => ((await (await fetch(held.headers.location)).json()) as any).status).toBe('delivered');
  respondWith(workerRig, { polls: [{ id: 'pulled', from: 'planner' }] });
  await call(workerRig.gateway!.outboundUrl, 'GET', '/api/ipoll/pull/worker');
  await ack(workerRig, 'held');
  await ack(workerRig, 'pulled');
  expect(plannerRig.agent.received.map(({ body }) => JSON.parse(body).poll_id)).toEqual(['held', 'pulled']);
});

test("an ACK goes to no peer when the sender is unknown, or when two senders share the message's id", async () => {
  const { plannerRig, workerRig, push } = await twoAgents();
  await workerRig.reconfigure((config) => {
    config.actors[stranger.name].relation = config.actors[worker.name].relation = { intents: ['ipoll_push'] };
  });
  respondWith(workerRig, { id: 'same' });
  await workerRig.push(stranger);
  await push();
  expect((await ack(workerRig, 'same')).json.code).toBe('conflict');
  await ack(workerRig, 'unheard of');
  expect(workerRig.agent.received.at(-1)!.url).toBe('/api/ipoll/respond');
  expect(plannerRig.agent.received).toEqual([]);
});
