import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { signedRelation } from '../../src/client/index.js';
import { SampleAgent } from '../../src/tools/demo/agent.js';
import { planner, stranger, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { clientOf, pairOf } from './support.js';

function runExample(name, rig: Rig, actor, ...args: string[]) {
  const keyFile = join(rig.folder, `${actor.name}.json`);
  writeFileSync(keyFile, JSON.stringify(actor.keyFile));
  const file = fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));
  const running = promisify(execFile)(process.execPath, [file, rig.url, keyFile, ...args]);
  onTestFinished(() => void running.child.kill());
  return running;
}

test('send: a message is forwarded, or waits for its hold', async () => {
  const rig = await Rig.start();
  expect((await runExample('send', rig, planner, 'worker.aint', 'hello')).stdout).toContain('forwarded at #14059');
  const waiting = runExample('send', rig, stranger, 'worker.aint', 'hello');
  const holds = async () => (await rig.admin('GET', '/holds')).json.holds;
  await expect.poll(holds, { timeout: 40_000 }).toHaveLength(1);
  await rig.admin('POST', `/holds/${(await holds())[0].id}/approve`);
  expect((await waiting).stdout).toMatch(/^held as .*\ndelivered\n$/);
});

test('check-before-task: the task is sent only if the recipient has the expected key and consents', async () => {
  const rig = await Rig.start();
  const attempt = (actor, key) => runExample('check-before-task', rig, actor, 'worker.aint', key, 'secret');
  await expect(attempt(planner, stranger.publicKey)).rejects.toMatchObject({
    stderr: expect.stringContaining('another key'),
  });
  await expect(attempt(stranger, worker.publicKey)).rejects.toMatchObject({
    stderr: expect.stringContaining('no relation'),
  });
  const running = attempt(planner, worker.publicKey);
  const { snaft } = clientOf(rig, worker);
  await expect.poll(() => snaft.incoming(), { timeout: 40_000 }).toHaveLength(1);
  await snaft.accept((await snaft.incoming())[0]!.proposal_id);
  expect((await running).stdout).toContain('admit at #14059');
  expect(rig.agent.received).toHaveLength(1);
  expect((await rig.admin('GET', '/holds')).json.holds).toEqual([]);
});

test('enforce-in-agent: a refusal comes back as an ACK with the reason', async () => {
  const inbox = new SampleAgent();
  await inbox.listen();
  onTestFinished(() => inbox.close());
  const rig = await Rig.start((config) => {
    config.upstream = inbox.url;
    config.actors[worker.name].relation = {};
  });
  const sender = clientOf(rig, planner);
  async function replies() {
    await sender.ipoll.send('worker', 'deploy v2');
    await runExample('enforce-in-agent', rig, worker);
    return sender.ipoll.pull();
  }
  expect(await replies()).toMatchObject([
    {
      type: 'ACK',
      content: expect.stringMatching(/^Refused: This needs a relation signed by both ends.*C4 is below C5/),
    },
  ]);
  await sender.evidence.post(signedRelation({ from: 'planner', to: 'worker' }, pairOf(planner), pairOf(worker)));
  expect(await replies()).toMatchObject([{ type: 'ACK', content: 'Accepted: deploy v2' }]);
});
