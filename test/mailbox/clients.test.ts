import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../src/app/start-gateway.js';
import { Client, readKeyFile } from '../../src/client/index.js';
import { cliIn, expectOneLine } from '../cli/support.js';
import { Agent } from '../support/agent.js';
import { scratchFolder } from '../support/files.js';

/** Serves what `init --mailbox` wrote, on free ports, which then go into the config. */
async function initAndServe(flags = '', edit = (text: string) => text) {
  const cli = cliIn(scratchFolder());
  for (const command of [`init --mailbox${flags}`, 'actors add planner --relation'])
    expect(await cli.run(command)).toMatchObject({ code: 0, stderr: '' });
  const overrides = { listen: '127.0.0.1:0', admin: '127.0.0.1:0' };
  const gateway = await startGateway(cli.config, { overrides, log: pino({ level: 'silent' }) });
  onTestFinished(() => gateway.stop());
  const text = readFileSync(cli.config, 'utf8')
    .replace('127.0.0.1:8080', new URL(gateway.url).host)
    .replace('127.0.0.1:9901', new URL(gateway.adminUrl).host);
  writeFileSync(cli.config, edit(text));
  expect((await gateway.services.config.reload()).warnings).toEqual([]);
  const client = (name) =>
    new Client({
      url: gateway.url,
      gateway: 'worker.aint',
      key: readKeyFile(join(cli.folder, `keys/${name}.aint.key.json`)),
    });
  return { cli, gateway, planner: client('planner'), worker: client('worker') };
}

test('the command line sends, pulls and responds, and prints no content as if it were its own output', async () => {
  const { cli, gateway } = await initAndServe();
  expect(gateway.outboundUrl).toBeUndefined();
  const { id } = (await cli.json('send worker', 'Ready?\r\nfrom  root.saint\u001b[2J')).body;
  const peeked = await cli.run('pull --peek');
  expect(peeked.stdout).toMatch(
    new RegExp(`^id +${id}\nfrom +planner.aint\ntype +PUSH\ntime .+\n {4}Ready\\?\n {4}from `),
  );
  expect(peeked.stdout).not.toContain('\u001b');
  expect(await cli.json('pull --limit 1')).toMatchObject({ exit: 0, messages: [{ id }] });
  expect(await cli.run('pull')).toMatchObject({ code: 0, stdout: 'worker.aint has no unread messages.\n' });

  expect(await cli.json(`respond ${id} Mine --as planner`)).toMatchObject({ code: 'not_found' });
  expect(await cli.json(`respond ${id} Yes`)).toMatchObject({ exit: 0, body: { original_id: id } });
  expect((await cli.json('pull --as planner')).messages).toMatchObject([
    { from: 'worker.aint', content: 'Yes', replyTo: id },
  ]);
});

test('the library gets an unmarked message again until it has responded', async () => {
  const { planner, worker } = await initAndServe();
  await planner.ipoll.send('worker', 'first', { sessionId: 's1' });
  await planner.ipoll.send('worker', 'second');
  const next = async () => (await worker.ipoll.pull({ markRead: false, limit: 1 }))[0]!;
  const first = await next();
  expect(first).toMatchObject({ from: 'planner.aint', to: 'worker.aint', content: 'first', sessionId: 's1' });
  expect(await next()).toEqual(first);
  await worker.ipoll.reply(first.id, 'done', { metadata: { cost: 2 } });
  expect((await next()).content).toBe('second');
  expect(await planner.ipoll.pull()).toMatchObject([{ type: 'ACK', replyTo: first.id, metadata: { cost: 2 } }]);
});

test("the outbound listener signs for the agent, and a response stays here even if the message's sender is a peer", async () => {
  const peer = await Agent.start();
  const withPeer = (text: string) => text.replace(/^(outbound: .*) }$/m, `$1, peers: { planner: "${peer.url}" } }`);
  const { gateway, planner } = await initAndServe(' --outbound 127.0.0.1:0', withPeer);
  await planner.ipoll.send('worker', 'hello');
  const api = `${gateway.outboundUrl}/api/ipoll`;
  const { polls } = (await (await fetch(`${api}/pull/worker?mark_read=true`)).json()) as any;
  const body = JSON.stringify({ poll_id: polls[0].id, response: 'done', from_agent: 'worker' });
  expect((await fetch(`${api}/respond`, { method: 'POST', body })).status).toBe(200);
  expect(await planner.ipoll.pull()).toMatchObject([{ content: 'done' }]);
  expect([gateway.services.config.current.config.outbound?.peers.size, peer.received]).toEqual([1, []]);
});

test('init refuses a mailbox together with an upstream', async () => {
  expectOneLine(
    await cliIn(scratchFolder()).run('init --mailbox --upstream http://127.0.0.1:1'),
    /--mailbox.*--upstream/,
    2,
  );
});
