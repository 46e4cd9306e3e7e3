import { expect, onTestFinished, test, vi } from 'vitest';
import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { startReceiver } from '../autonomy/support.js';
import { isReady, postgresForFile } from '../support/replicas.js';
import { operator, stranger } from '../support/actors.js';
import {
  addAuthenticator,
  button,
  chromiumForFile,
  confirm,
  expectText,
  go,
  paneOf,
  pay,
  PHONE,
} from '../support/console.js';
import { alice, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();
const { open } = chromiumForFile();

/** A load balancer that sends each request to the next replica. */
async function inTurns(rigs: Rig[]) {
  let count = 0;
  const server = createServer((request, response) => {
    const { method, headers, url } = request;
    const target = rigs[count++ % rigs.length]!.adminUrl + url!;
    const onward = send(target, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://localhost:${(server.address() as AddressInfo).port}`;
}

test('behind a balancer over two replicas, a passkey works, two people approve one hold, and many are rejected', async () => {
  const [rigs, receiver, store] = [[] as Rig[], await startReceiver(), await postgres().newDatabase()];
  const consoleUrl = await inTurns(rigs);
  const configure = (config) => {
    withOwnersAndAgents(config);
    Object.assign(config, { store, console_url: consoleUrl, upstream: '${AGENT}' });
    config.policy.intents.pay_invoice.approvals = 2;
    config.owners[alice.name].notify = receiver.url;
  };
  const [one, other] = [await Rig.prepare(configure), await Rig.prepare(configure)];
  vi.stubEnv('AGENT', one.agent.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  rigs.push(await one.spawn(), await other.spawn());
  for (const rig of rigs) await expect.poll(() => isReady(rig)).toBe(true);
  const linkFor = async (person) => (await one.admin('POST', '/console/links', undefined, person)).json.url;

  const { page: phone } = await open(await linkFor(alice), PHONE);
  await addAuthenticator(phone);
  await go(phone, alice.name);
  await button(phone, 'Add a passkey').tap();
  await expectText(phone.getByRole('main'), 'not used yet');
  await button(phone, 'Sign out').tap();
  await pay(other);
  await expect.poll(receiver.notifications).toMatchObject([{ approvals_needed: 2 }]);
  const { page: desk } = await open(await linkFor(operator));
  await expectText(paneOf(desk), '0 of 2 people have agreed');

  await phone.goto(receiver.notifications()[0].link);
  await button(phone, 'Sign in with a passkey').tap();
  await phone.getByRole('textbox', { name: 'Note' }).fill('As ordered');
  await button(phone, 'Approve once').tap();
  await expectText(paneOf(phone), 'You have agreed.');
  await expect.poll(() => paneOf(phone).innerText()).toMatch(/Who still can\s+root\.saint\n/);
  await expect
    .poll(() => paneOf(desk).innerText())
    .toMatch(/1 of 2 people have agreed\s+Approved by\s+alice\.aint.*As ordered/s);
  expect(one.agent.received).toEqual([]);
  await button(desk, 'Approve once').click();
  for (const page of [desk, phone]) await expectText(paneOf(page), 'Delivered');
  expect(one.agent.received).toHaveLength(1);

  await Promise.all(
    Array.from({ length: 60 }, (_, index) => rigs[index % 2]!.push(stranger, { content: `offer ${index}` })),
  );
  await desk.getByRole('searchbox').fill('offer');
  await desk.getByLabel('Select the 60 shown').click();
  await button(desk, 'Reject 60').click();
  await confirm(desk);
  expect((await other.admin('GET', '/inbox')).json.waiting.holds).toBe(0);
});
