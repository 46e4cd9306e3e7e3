import { describe, expect, it } from 'vitest';
import { Client, parseKeyFile, StillHeld } from '../../src/client/index.js';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { planner, stranger, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const start = (holdWait = 0.05) =>
  Rig.start((config) => {
    config.policy.intents.refund = { class: 'financial' };
    config.policy.routes = [{ path: '/refunds', action: 'refund', on_hold: 'wait', hold_wait: holdWait }];
  });
const refund = (rig: Rig, amount = 7, target = '/refunds', actor = planner) =>
  rig.bound(actor, 'POST', target, { amount });
const heldIds = async (rig: Rig) => (await rig.admin('GET', '/holds?status=held')).json.holds.map(({ id }) => id);

async function firstHeld(rig: Rig) {
  await expect.poll(() => heldIds(rig)).toHaveLength(1);
  return (await heldIds(rig))[0];
}

describe('on_hold: wait', () => {
  it('lets a request through that is approved while it waits', async () => {
    const rig = await start(60);
    const waiting = refund(rig);
    await rig.admin('POST', `/holds/${await firstHeld(rig)}/approve`);
    expect(await waiting).toMatchObject({ status: 200, json: { status: 'taken' } });
    expect(rig.agent.received).toHaveLength(1);
  });

  it('answers 428 with an error that names the hold, which repeats join', async () => {
    const rig = await start();
    const { status, headers, json } = await refund(rig);
    expect([status, headers['cortex-decision'], headers.location]).toEqual([
      428,
      'hold',
      `/api/cortex/holds/${json.id}`,
    ]);
    expect(json).toMatchObject({ status: 'held', pass: true, needs: ['approval'] });
    expect(json.error).toEqual({ code: 'held', message: expect.stringContaining(json.id) });
    expect((await refund(rig)).json.id).toBe(json.id);
  });

  it('makes one pass, for the same caller, method, target, body and type', async () => {
    const rig = await start();
    await rig.admin('POST', `/holds/${(await refund(rig)).json.id}/approve`);
    const body = '{"amount":7}';
    const asForm = {
      ...planner.rfc9421('POST', '/refunds', body),
      'content-type': 'application/x-www-form-urlencoded',
    };
    const others = [
      await refund(rig, 8),
      await refund(rig, 7, '/refunds?a=1'),
      await refund(rig, 7, '/refunds', stranger),
      await rig.bound(planner, 'PUT', '/refunds', { amount: 7 }),
      await rig.send('POST', '/refunds', asForm, body),
    ];
    expect(others.map(({ status }) => status)).toEqual([428, 428, 428, 428, 428]);
    expect(rig.agent.received).toEqual([]);
    expect([(await refund(rig)).status, (await refund(rig)).status]).toEqual([200, 428]);
    expect(rig.agent.received).toHaveLength(1);
  });

  it('tells a waiting request of a rejection, with the note', async () => {
    const rig = await start(60);
    const waiting = refund(rig);
    await rig.admin('POST', `/holds/${await firstHeld(rig)}/reject`, { note: 'Wrong customer' });
    const { status, json } = await waiting;
    expect([status, json.error]).toEqual([403, { code: 'denied', message: expect.stringContaining('Wrong customer') }]);
  });

  it('makes the library throw, and wait only until the pass can be used', async () => {
    const rig = await start();
    const client = new Client({
      url: rig.url,
      gateway: worker.name,
      key: parseKeyFile(JSON.stringify(planner.keyFile)),
    });
    const send = () => client.transport.exchange('POST', '/refunds', { amount: 7 });
    const error: any = await send().catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(StillHeld);
    const released = client.holds.wait(error.hold.id);
    await rig.admin('POST', `/holds/${error.hold.id}/approve`);
    expect((await released).status).toBe('released');
    expect(await send()).toMatchObject({ status: 200, decision: 'admit' });
  });

  it.each([
    ['stream: true, on_hold: wait', /on_hold: cannot be wait/],
    ['protocol: mcp, on_hold: queue', /on_hold: cannot be queue/],
  ])('is checked when the config loads: %s', (keys, message) => {
    const policy = `{ intents: { use: {} }, routes: [{ path: /a, action: use, ${keys} }] }`;
    expect(() => parseSnapshot('c.yaml', `name: a\nupstream: http://127.0.0.1:1\npolicy: ${policy}`)).toThrow(message);
  });
});
