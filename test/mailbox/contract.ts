import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { Actor, planner, stranger, worker } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { PUSH, Rig } from '../support/rig.js';
import { contents, history, pull, read, respond, TASK, withMailbox } from './support.js';

const HOUR = 3600;

/** What a mailbox does on either store. `newStore` returns the config's `store`. */
export function mailboxContract(newStore: () => Promise<string | undefined>) {
  async function start(edit?: (config: any) => unknown) {
    const store = await newStore();
    return Rig.start((config) => (withMailbox(Object.assign(config, { store })), edit?.(config)));
  }
  async function pushAll(rig: Rig, ...texts: string[]) {
    const ids: string[] = [];
    for (const content of texts) ids.push((await rig.push(planner, { content })).json.id);
    return ids;
  }
  const colleague = new Actor('colleague.aint');
  const withColleague = (config) => (config.actors[colleague.name] = { public_key: colleague.publicKey, relation: {} });

  test("a pushed message is pulled once, in the hub's shape, and both steps of its arrival have receipts", async () => {
    const rig = await start();
    const fields = { to_agent: 'Worker', content: 'héllo', poll_type: 'pull', session_id: 's1', metadata: { a: [1] } };
    const sent = await rig.push(planner, fields);
    const { id } = sent.json;
    const receipt = sent.headers['cortex-receipt'];
    expect(sent).toMatchObject({ status: 200, headers: { 'cortex-decision': 'admit' } });
    expect(sent.json).toEqual({ id, message_id: id, status: 'pending' });
    expect((await read(rig, worker, 'pull/worker?mark_read=True')).json).toEqual({
      agent: 'worker',
      count: 1,
      polls: [
        {
          ...{ id, message_id: id, from: 'planner', from_agent: 'planner.aint', to: 'worker', to_agent: 'worker.aint' },
          ...{ type: 'PULL', poll_type: 'PULL', content: 'héllo', status: 'pending', session_id: 's1', reply_to: null },
          ...{ created_at: expect.any(String), expires_at: expect.any(String), metadata: { a: [1] } },
          ...{ route_posture: '#14058', receipt },
        },
      ],
    });
    expect(await pull(rig)).toEqual([]);
    expect(await history(rig)).toMatchObject([{ id, status: 'read' }]);
    const stored = { event: 'message', step: 'stored', actor: planner.name, recipient: worker.name };
    expect(rig.receipts()).toContainEqual(expect.objectContaining({ ...stored, detail: { id, receipt } }));
  });

  test('only a GET with mark_read takes messages, oldest first and up to its limit', async () => {
    const rig = await start();
    await pushAll(rig, 'a', 'b', 'c');
    expect((await rig.send('HEAD', '/api/ipoll/pull/worker?mark_read=true', worker.jis())).status).toBe(200);
    for (const query of ['', 'mark_read=false', 'mark_read=0', 'limit=100000'])
      expect(contents(await pull(rig, worker, query)), query).toEqual(['a', 'b', 'c']);
    expect(contents(await pull(rig, worker, 'mark_read=1&limit=2'))).toEqual(['a', 'b']);
    expect(contents(await pull(rig))).toEqual(['c']);
  });

  test('pulls at the same time share the messages, and none gets one twice', async () => {
    const rig = await start();
    const ids = await Promise.all(Array.from({ length: 30 }, async () => (await rig.push(planner)).json.id));
    const pulls = await Promise.all(Array.from({ length: 10 }, () => pull(rig, worker, 'mark_read=true&limit=3')));
    expect(
      pulls
        .flat()
        .map(({ id }) => id)
        .sort(),
    ).toEqual(ids.sort());
  });

  test('a pull that was sent stays read, and one that was never finished comes back', async () => {
    const rig = await start();
    const [sent, lost] = await pushAll(rig, 'sent', 'lost');
    expect(await pull(rig, worker, 'mark_read=true&limit=1')).toMatchObject([{ id: sent }]);
    const { inbox } = rig.gateway!.services;
    await inbox.take({ request: { identity: { name: worker.name } } } as any, 1);
    expect(await pull(rig)).toEqual([]);
    stepClock(61);
    expect(await pull(rig)).toMatchObject([{ id: lost }]);
  });

  test('a caller that hangs up during its pull loses nothing', async () => {
    const rig = await start((config) => Object.assign(config.limits, { body: '32MiB', bytes_in_flight: '256MiB' }));
    // It is more than the system buffers for a connection, so the response cannot be sent whole.
    const [id] = await pushAll(rig, 'x'.repeat(12 << 20));
    const hungUp = request(`${rig.url}/api/ipoll/pull/worker?mark_read=true`, { headers: worker.jis() }).end();
    await once(hungUp, 'response');
    hungUp.destroy();
    await expect.poll(async () => (await read(rig, worker, 'status')).json.pending_messages).toBe(1);
    expect((await pull(rig))[0].id).toBe(id);
  });

  test('a page of large messages is cut short, and the next pull has the rest', async () => {
    const rig = await start();
    const ids = await pushAll(rig, ...['a', 'b', 'c'].map((letter) => letter.repeat(400_000)));
    const pages = [await pull(rig), await pull(rig)];
    expect(pages.map((page) => page.map(({ id }) => id))).toEqual([ids.slice(0, 2), ids.slice(2)]);
  });

  test('any text arrives as it was sent, and so does every number in the metadata', async () => {
    const rig = await start();
    const odd = 'a\0b\ud800 "\\ \u2028 😀';
    const metadata = '{"z": 12345678901234567890, "a": [1.0, {"metadata": {}}], "s": "}"}';
    const text = JSON.stringify(odd);
    const body = `\ufeff{"x":["metadata",{}],"to":"worker","content":${text},"session_id":${text},"metadata":${metadata}}\r\n`;
    expect((await rig.send('POST', PUSH, planner.jis(), body)).status).toBe(200);
    const pulled = await read(rig, worker, 'pull/worker');
    expect(pulled.json.polls).toMatchObject([{ content: odd, session_id: odd }]);
    expect(pulled.text).toContain(`"metadata":${metadata}`);
    expect(await history(rig, worker, 'session_id=a%00')).toEqual([]);
    expect((await respond(rig, worker, odd)).json.code).toBe('not_found');
  });

  test('a held message arrives on release, under the id of its hold and after those that came meanwhile', async () => {
    const rig = await start();
    const held = await rig.push(planner, { ...TASK, content: 'task' });
    expect(held.status).toBe(202);
    const [later] = await pushAll(rig, 'later');
    expect(contents(await pull(rig, worker, ''))).toEqual(['later']);
    await rig.openChannel(planner);
    await expect.poll(() => rig.holdStatus(held.json.id)).toBe('delivered');
    expect(await pull(rig)).toMatchObject([{ id: later }, { id: held.json.id, type: 'TASK', content: 'task' }]);
  });

  test("a response goes to the sender's mailbox, and only the recipient can give one", async () => {
    const rig = await start(withColleague);
    const { id } = (await rig.push(planner, { session_id: 's1' })).json;
    const unknown = (await respond(rig, colleague, 'm_unknown')).json;
    expect((await respond(rig, colleague, id)).json).toEqual({ ...unknown, code: 'not_found' });
    expect((await respond(rig, planner, id)).status).toBe(404);
    expect((await respond(rig, worker, id, { to_agent: colleague.name })).json.code).toBe('wrong_recipient');

    const { json } = await respond(rig, worker, id, { to_agent: 'planner', metadata: { cost: 2 } });
    expect(json).toEqual({ status: 'responded', original_id: id, response_id: expect.any(String) });
    const expected = {
      id: json.response_id,
      from: 'worker',
      to: 'planner',
      type: 'ACK',
      content: 'done',
      reply_to: id,
    };
    expect(await pull(rig, planner)).toMatchObject([
      { ...expected, session_id: 's1', metadata: { reply_to: id, cost: 2 } },
    ]);
    expect([await pull(rig), await pull(rig, colleague)]).toEqual([[], []]);
    expect(await history(rig, planner, 'poll_type=push')).toMatchObject([{ id, status: 'responded' }]);
  });

  test('responding is no way around the floor of a push', async () => {
    const rig = await start();
    const { id } = (await rig.push(stranger)).json;
    await rig.admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    const statuses: number[] = [];
    for (let n = 0; n < 21; n++) statuses.push((await respond(rig, worker, id)).status);
    expect(statuses).toEqual([...Array(20).fill(200), 409]);
    const [response] = await pull(rig, stranger);
    expect((await respond(rig, stranger, response.id)).json.code).toBe('conflict');
    expect(await pull(rig)).toEqual([]);
  });

  test('the history has what an actor sent and received, newest first, by session and type', async () => {
    const rig = await start((config) => (withColleague(config), (config.also_serves = ['*'])));
    await rig.push(planner, { content: 'a', session_id: 's1' });
    await rig.push(colleague, { content: 'b', session_id: 's1' });
    await rig.push(colleague, { content: 'c', to_agent: 'planner', poll_type: 'SYNC' });
    await rig.push(planner, { content: 'd', to_agent: 'planner' });
    const queries = {
      '': 'dca',
      'limit=2': 'dc',
      'limit=1&offset=1': 'c',
      'session_id=s1': 'a',
      'poll_type=SYNC': 'c',
      'include_archived=true&session_id=s1&poll_type=PUSH': 'a',
    };
    for (const [query, expected] of Object.entries(queries))
      expect(contents(await history(rig, planner, query)).join(''), query).toBe(expected);
    expect(contents((await read(rig, worker, 'history/worker')).json.polls)).toEqual(['b', 'a']);
    expect(contents(await pull(rig, planner))).toEqual(['c', 'd']);
    expect((await rig.push(planner, { to_agent: 'wroker' })).json.code).toBe('wrong_recipient');
  });

  test('a repeat with the same Idempotency-Key is stored once, for that sender alone', async () => {
    const rig = await start(withColleague);
    const key = { 'idempotency-key': 'k1' };
    const [first, again] = await Promise.all([rig.push(planner, {}, key), rig.push(planner, {}, key)]);
    expect(again.json).toEqual(first.json);
    expect((await rig.push(planner, { content: 'other' }, key)).json.code).toBe('conflict');
    expect((await rig.push(colleague, {}, key)).status).toBe(200);
    expect(await pull(rig)).toMatchObject([{ from: 'planner' }, { from: 'colleague' }]);
    const responded = await respond(rig, worker, first.json.id, {}, key);
    expect((await respond(rig, worker, first.json.id, {}, key)).json).toEqual(responded.json);
    expect(await pull(rig, planner)).toHaveLength(1);
  });

  test('a full mailbox refuses new messages and keeps the old, and a released hold waits for room', async () => {
    const rig = await start((config) => (config.limits.unread_messages = 2));
    const held = (await rig.push(stranger, { content: 'held' })).json.id;
    await pushAll(rig, 'a', 'b');
    const refused = await rig.push(planner);
    expect(refused).toMatchObject({ status: 429, json: { code: 'mailbox_full' }, headers: { 'retry-after': '10' } });
    await rig.admin('POST', `/holds/${held}/approve`);
    await expect.poll(async () => (await rig.admin('GET', `/holds/${held}`)).json.response?.status).toBe(429);
    expect(contents(await pull(rig))).toEqual(['a', 'b']);
    await expect.poll(() => rig.holdStatus(held)).toBe('delivered');
    expect(contents(await pull(rig))).toEqual(['held']);
  });

  test('a response that finds no room leaves the message to be responded to', async () => {
    const rig = await start((config) => (config.limits.unread_messages = 1));
    const [first] = await pushAll(rig, 'first');
    await respond(rig, worker, first);
    const [second] = await pushAll(rig, 'second');
    expect((await respond(rig, worker, second)).json.code).toBe('mailbox_full');
    expect(await pull(rig)).toMatchObject([{ id: second, status: 'pending' }]);
  });

  test('one sender cannot use up the space, and expired messages give theirs back', async () => {
    const rig = await start(
      (config) => (withColleague(config), Object.assign(config.limits, { message_bytes: 100_000, message_ttl: '1h' })),
    );
    const large = { content: 'x'.repeat(20_000) };
    const [id] = await pushAll(rig, large.content, large.content);
    expect((await rig.push(planner, large)).json.code).toBe('mailbox_full');
    expect((await rig.push(colleague, large)).status).toBe(200);

    const { store } = rig.gateway!.services;
    await store.cleanUp(Date.now() + (HOUR - 60) * 1000, 100);
    expect(await pull(rig, worker, '')).toHaveLength(3);
    await store.cleanUp(Date.now() + HOUR * 1000, 100);
    expect((await respond(rig, worker, id)).status).toBe(404);
    const statuses: number[] = [];
    for (let n = 0; n < 3; n++) statuses.push((await rig.push(planner, large)).status);
    expect(statuses).toEqual([200, 200, 429]);
  });

  test('a message is gone when its lifetime ends', async () => {
    const rig = await start((config) => Object.assign(config.limits, { unread_messages: 1, message_ttl: 30 }));
    const [id] = await pushAll(rig, 'old');
    stepClock(31);
    expect([await pull(rig), await history(rig)]).toEqual([[], []]);
    expect((await respond(rig, worker, id)).status).toBe(404);
    expect((await rig.push(planner)).status).toBe(200);
  });

  test('the unread messages of a revoked sender are not pulled, and free their room', async () => {
    const rig = await start((config) => (withColleague(config), (config.limits.unread_messages = 2)));
    await pushAll(rig, 'stolen');
    await rig.push(colleague, { content: 'a' });
    await rig.admin('POST', '/revoke', { agent: planner.name, reason: 'leaked' });
    await rig.push(colleague, { content: 'b' });
    expect(contents(await pull(rig))).toEqual(['a', 'b']);
    expect((await history(rig)).at(-1)).toMatchObject({ content: 'stolen', status: 'rejected' });
    expect(rig.receipts()).toContainEqual(
      expect.objectContaining({ event: 'message', step: 'rejected', actor: planner.name }),
    );
  });

  test('a name with messages is not free to be claimed', async () => {
    const rig = await start();
    const { store } = rig.gateway!.services;
    const mentioned = () => Promise.all([planner, worker, stranger].map(({ name }) => store.mentions(name as any)));
    expect(await mentioned()).toEqual([false, false, false]);
    await pushAll(rig, 'hello');
    expect(await mentioned()).toEqual([true, true, false]);
  });
}
