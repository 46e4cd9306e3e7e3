import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { explain } from '../../src/receipts/explain.js';
import { act, orphan, otherOwner, owner, restart, rival, startWithOwners } from '../autonomy/support.js';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { searchAll, writeReceipts } from './support.js';

const SUMMARIES: any = { kind: 'receipt_block_summary' };
const seqs = (receipts) => receipts.map(({ seq }) => seq);
const saveIndex = (rig: Rig) => rig.gateway!.services.receiptIndex.save(() => false);
const storedBlocks = (rig: Rig) => rig.gateway!.services.store.list<any>(SUMMARIES);

const varied = (index) => ({
  actor: `caller-${index % 301}.aint`,
  action: index % 7 ? 'pay_invoice' : 'pay',
  decision: index % 97 ? 'admit' : 'reject',
  rule: index % 500 ? undefined : 'Refund: über 50',
  path: `/é/${'x'.repeat(index % 1000 ? 0 : 5000)}`,
});

test.each(['as it was written', 'for receipts that had none'])(
  'with an index made %s, every search finds what reading all receipts does',
  async (how) => {
    const rig = await Rig.start((config) => (config.limits.receipt_bytes = '8MiB'));
    if (how !== 'as it was written') rig.gateway!.services.committer.removeAllListeners('appended');
    await writeReceipts(rig, 9000, varied);
    await saveIndex(rig);
    expect(await storedBlocks(rig)).toHaveLength(how === 'as it was written' ? 2 : 0);
    await restart(rig);
    await expect.poll(() => storedBlocks(rig)).toHaveLength(2);

    const all = rig.receipts();
    expect(rig.receiptFiles().length).toBeGreaterThan(1);
    const [since, until] = [all[4000].at, all[4700].at];
    for (const [query, wanted] of [
      ['actor="caller-3.aint"&limit=7', ({ actor }) => actor === 'caller-3.aint'],
      ['actor=CALLER-30', ({ actor }) => actor.includes('caller-30')],
      ['action="pay"&decision=reject&limit=5', ({ action, decision }) => action === 'pay' && decision === 'reject'],
      ['rule=refund: Über', ({ rule }) => rule !== undefined],
      [`since=${since}&until=${until}&limit=333`, ({ at }) => at >= since && at < until],
      ['limit=1000', () => true],
      ['actor=nobody', () => false],
    ] as const) {
      const expected = seqs(all.filter(wanted));
      expect(seqs(await searchAll(rig, `${encodeURI(query)}&order=oldest`)), query).toEqual(expected);
      expect(seqs(await searchAll(rig, encodeURI(query))), query).toEqual(expected.toReversed());
      expect((await rig.admin('GET', `/activity?${encodeURI(query)}`)).json.total, query).toBe(expected.length);
    }
  },
);

test('a search reads only the receipts that it returns, and those after the last stored block', async () => {
  const rig = await Rig.start();
  await writeReceipts(rig, 8200, varied);
  await saveIndex(rig);
  await restart(rig);
  const lines = vi.spyOn(rig.gateway!.services.receiptIndex.ranges, 'lines');
  expect(await searchAll(rig, 'rule=refund')).toHaveLength(17);
  expect(lines.mock.calls.reduce((sum, [span]) => sum + span.lastSeq - span.firstSeq + 1, 0)).toBe(17 + 8);
});

test('pruned receipts leave the search and the index', async () => {
  const rig = await Rig.start((config) => (config.limits.receipt_bytes = '1MiB'));
  await writeReceipts(rig, 4200, varied);
  await saveIndex(rig);
  expect(await storedBlocks(rig)).toMatchObject([{ lastSeq: 4096 }]);
  await writeReceipts(rig, 4800, varied);
  await saveIndex(rig);
  expect(await storedBlocks(rig)).toMatchObject([{ lastSeq: 8192 }]);
  expect(seqs(await searchAll(rig, 'order=oldest&limit=1000'))).toEqual(seqs(rig.receipts()));
});

test('a clock that goes back and a damaged line hide no other receipt', async () => {
  const rig = await Rig.start();
  await writeReceipts(rig, 300, varied);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 600_000 });
  await writeReceipts(rig, 100, varied).finally(() => vi.useRealTimers());
  const [file] = rig.receiptFiles();
  writeFileSync(file!, readFileSync(file!, 'utf8').replace('{"seq":150,', 'damaged....'));
  const found = seqs(await searchAll(rig, 'order=oldest&limit=64'));
  expect([found.length, found[0], found.at(-1), found.includes(150)]).toEqual([399, 301, 300, false]);
});

test('reasons are sentences', async () => {
  const rig = await startWithOwners((config) => (config.policy.intents.send.on_shortfall = 'reject'));
  await act(rig, 'profile');
  await act(rig, 'nowhere');
  await act(rig, 'send', stranger);
  const { id } = (await act(rig, 'pay')).json;
  await rig.admin('POST', `/holds/${id}/reject`, { note: 'Too much.' });
  expect((await searchAll(rig, 'admin=false&order=oldest')).map(({ explanation }) => explanation)).toEqual([
    'It had all that the action requires.',
    'The config has no action for this request.',
    'It lacked a relation and approval, and could not be held.',
    'It needed approval.',
    'root.saint rejected the hold, with the note: Too much.',
  ]);
});

test('a call that was denied by the end of its hold is explained so, even if it now lacks nothing', () => {
  const denied = { event: 'decision', decision: 'reject', code: 'denied', operation: 'tools/call:pay' } as const;
  expect(explain({ ...denied, hold: 'h_1' })).toBe('Its hold had been rejected, or had expired.');
});

test.each([
  ['since=yesterday', 'is not a moment in time'],
  ['since=1h&until=2h', 'since must be before until'],
  ['after=5', 'earlier page'],
  ['actors=planner', 'unknown key'],
])('the query %s is refused with its cause', async (query, cause) => {
  const { json } = await (await Rig.start()).admin('GET', `/receipts?${query}`);
  expect(json).toMatchObject({ code: 'bad_request', reason: expect.stringContaining(cause) });
});

test('history stays with the owner that an agent had, in receipts, holds and the feed', async () => {
  const rig = await startWithOwners();
  const seenBy = async (who) => {
    const get = async (path) => (await rig.admin('GET', path, undefined, who)).json;
    const actions = (list) => [...new Set(list.map(({ action }) => action))].sort();
    const lists = [
      await searchAll(rig, 'event=any', who),
      (await get('/activity')).decisions,
      (await get(`/owners/${who.name}/feed`)).feed,
    ];
    return [...lists, (await get('/holds')).holds].map(actions);
  };
  const { id } = (await act(rig, 'pay')).json;
  await rig.admin('POST', `/holds/${id}/reject`, {}, owner);
  await rig.admin('POST', `/holds/${(await act(rig, 'govern', orphan)).json.id}/reject`);
  await act(rig, 'team', rival);
  await rig.reconfigure((config) => {
    config.actors[planner.name].owner = config.actors[orphan.name].owner = otherOwner.name;
  });
  await act(rig, 'profile');

  const theirs = ['profile', 'team'];
  expect(await seenBy(owner)).toEqual([['pay'], ['pay'], ['pay'], ['pay']]);
  expect(await seenBy(otherOwner)).toEqual([theirs, theirs, theirs, []]);
  expect((await rig.admin('GET', `/holds/${id}`, undefined, owner)).status).toBe(200);
  expect((await rig.admin('GET', `/holds/${id}`, undefined, otherOwner)).status).toBe(404);
  expect(await searchAll(rig, `hold=${id}`, otherOwner)).toEqual([]);
});
