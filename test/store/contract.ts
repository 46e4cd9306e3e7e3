import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { HOLD_STATUSES, PENDING_STATUSES } from '../../src/store/hold.js';
import type { Collection } from '../../src/store/records.js';
import type { Store } from '../../src/store/store.js';

export const NOTES: Collection<any> = {
  kind: 'note',
  id: ({ id }) => id,
  subject: ({ about }) => about,
  isEvidence: ({ counts }) => counts === true,
  discardAt: ({ until }) => until,
};
const [ANN, BOB] = ['ann.aint', 'bob.aint'] as any[];
const REQUEST = { target: '/a?b', headers: ['x-a', 'é'], body: Buffer.from([0, 255, 39]) };
const HOLD = {
  status: 'held',
  version: 1,
  actor: { name: ANN },
  pool: 'related',
  bytes: 10,
  dueAt: 100,
  expiresAt: 2e12,
};

const idsOf = (records) => records.map(({ id }) => id).join('');
export const put = (store: Store, ...notes) =>
  store.transaction(async (transaction) => {
    for (const note of notes) await transaction.put(NOTES, note);
  });
const insert = (store: Store, id, fields = {}) =>
  store.transaction((transaction) => transaction.insertHold({ ...HOLD, id, ...fields } as any, REQUEST));
const update = (store: Store, id, changes) =>
  store.transaction(async (transaction) => transaction.updateHold((await transaction.hold(id))!, changes));

export const newReplayKey = (actor = ANN, signedAt = Math.floor(Date.now() / 1000)) => ({
  id: randomBytes(16),
  signedAt,
  actor,
});

/** The outcome of each usage: `spent`, or the cause of its denial. */
async function outcomes(store: Store, usages, capacity = 1000) {
  const denials = await store.spend({ usages, capacity, seal: () => undefined });
  return denials.map((denial) => denial?.cause ?? 'spent');
}

export const spend = (store: Store, proofs, capacity?) =>
  outcomes(
    store,
    proofs.map((proof) => ({ proof })),
    capacity,
  );

type Open = () => Promise<Store>;

/** The tests that every store must pass. `prepare` creates empty storage for one test, and returns a function that opens it. */
export function storeContract(prepare: () => Open | Promise<Open>) {
  function contract(name: string, check: (store: Store, reopen: Open) => Promise<void>) {
    test(name, async () => {
      const open = await prepare();
      let store = await open();
      onTestFinished(() => store.close());
      await check(store, async () => {
        await store.close();
        return (store = await open());
      });
    });
  }

  contract('keeps records, and pages them in byte order', async (store) => {
    await put(store, { id: 'a', about: ANN }, { id: 'B', about: BOB }, { id: 'c', about: ANN });
    await put(store, { id: 'a', about: ANN, text: "'? \0 é" });
    expect(await store.get(NOTES, 'a')).toEqual({ id: 'a', about: ANN, text: "'? \0 é" });
    expect(await store.get({ ...NOTES, kind: 'other' }, 'a')).toBeUndefined();
    expect(idsOf(await store.list(NOTES))).toBe('Bac');
    expect(idsOf(await store.list(NOTES, { after: 'B', limit: 1 }))).toBe('a');
    expect([await store.count(NOTES), await store.count(NOTES, BOB)]).toEqual([3, 1]);
  });

  contract('takes any text as a key', async (store) => {
    const ids = ['a', 'a\0', 'a\x01', 'a\x01\x01', "a?'$1"];
    await put(store, ...ids.map((id) => ({ id, about: id, counts: true })));
    expect((await store.list(NOTES)).map(({ id }) => id)).toEqual(ids);
    expect((await store.evidenceAbout('a\0'))(NOTES)).toMatchObject([{ id: 'a\0' }]);
    expect([await store.hold('\0'), await store.holds({ after: '\0' })]).toEqual([undefined, []]);
  });

  contract('counts a quota in the order of the usages, and not for a replay', async (store) => {
    const [proof, over] = [newReplayKey(), newReplayKey()];
    const usage = (key, proof?) => ({ proof, quotas: [{ key, rate: { count: 2, seconds: 3600 } }] });
    const usages = [usage('\0', proof), usage('\0', proof), usage('b'), usage('\0'), usage('\0', over)];
    const denials = await store.spend({ usages, capacity: 1000, seal: () => undefined });
    const overQuota = { cause: 'over_quota', retryAfter: 3600 };
    expect(denials).toEqual([undefined, { cause: 'replayed' }, undefined, undefined, overQuota]);
    expect(await spend(store, [over])).toEqual(['replayed']);
  });

  contract('counts a usage toward all of its quotas, or toward none', async (store) => {
    const quota = (key, count) => ({ key, rate: { count, seconds: 60 } });
    const wide = [quota('a', 2), quota('z', 2)];
    const [all, some] = [{ quotas: [wide[0], quota('narrow', 1), wide[1]] }, { quotas: wide }];
    expect(await outcomes(store, [all, all, some, some])).toEqual(['spent', 'over_quota', 'spent', 'over_quota']);
  });

  contract('spends a challenge once, and nothing of a usage whose challenge is used', async (store) => {
    const [challenge, first, second] = [newReplayKey(), newReplayKey(), newReplayKey()];
    const usages = [first, second].map((proof) => ({ challenge, proof }));
    expect(await outcomes(store, usages)).toEqual(['spent', 'challenge_used']);
    expect(await spend(store, [first, second])).toEqual(['replayed', 'spent']);
  });

  contract('checks preconditions, and spends nothing of a usage whose precondition is false', async (store) => {
    await insert(store, 'h1', { repeatKey: 'open' });
    await insert(store, 'h2', { repeatKey: 'done' });
    await update(store, 'h2', { status: 'delivered' });
    await put(store, { id: 'a', about: ANN, until: 2e12 }, { id: 'lasting', about: ANN });
    const noHold = (repeatKey, whilePending, actor = ANN) => ({
      noHold: { actor, repeatKey, statuses: whilePending ? PENDING_STATUSES : HOLD_STATUSES },
    });
    const record = (id, about, keptUntilAfter) => ({
      record: { collection: NOTES, id, fields: { about }, keptUntilAfter },
    });
    const met = [
      {},
      noHold('new\0', false),
      noHold('open', false, BOB),
      noHold('done', true),
      noHold(undefined, true, BOB),
      record('a', ANN, 2e12 - 1),
      record('lasting', ANN, 3e12),
    ];
    const unmet = [
      noHold('open', true),
      noHold('done', false),
      noHold(undefined, true),
      record('a', ANN, 2e12),
      record('a', BOB, 0),
      record('a\0', ANN, 0),
      { ...noHold('new', false), ...record('absent', ANN, 0) },
      { ...noHold('open', true), ...record('lasting', ANN, 0) },
    ];
    const usages = [...met, ...unmet].map((preconditions) => ({
      preconditions,
      challenge: newReplayKey(),
      proof: newReplayKey(),
    }));
    const expected = (ifMet, ifNot) => [...met.map(() => ifMet), ...unmet.map(() => ifNot)];
    expect(await outcomes(store, usages)).toEqual(expected('spent', 'precondition_failed'));
    const again = usages.map(({ challenge, proof }) => ({ challenge, proof }));
    expect(await outcomes(store, again)).toEqual(expected('challenge_used', 'spent'));
  });

  contract('reports that replicas agree when it is the only one', async (store) => {
    await store.announce('one');
    expect(await store.replicasAgree('one')).toBe(true);
  });

  contract('raises its revision, and reports the subjects, only when evidence changes', async (store) => {
    const [start, notified, note] = [store.revision(), [] as unknown[], { id: 'b', about: BOB, counts: true }];
    store.onEvidenceChange((subjects) => notified.push(subjects));
    await put(store, { id: 'a', about: BOB });
    expect(store.revision()).toBe(start);
    await put(store, note);
    expect([await store.subjectsSince(start), await store.subjectsSince(store.revision())]).toEqual([[BOB], []]);
    expect((await store.evidenceAbout(BOB))(NOTES)).toEqual([note]);
    await store.transaction((transaction) => transaction.remove(NOTES, note));
    expect([store.revision(), notified]).toEqual([start + 2, [[BOB], [BOB]]]);
  });

  contract('rolls back a failed transaction, and no other', async (store) => {
    const start = store.revision();
    const failing = store.transaction(async (transaction) => {
      await transaction.put(NOTES, { id: 'a', about: ANN, counts: true });
      throw new Error('undone');
    });
    await Promise.all([expect(failing).rejects.toThrow('undone'), put(store, { id: 'b', about: ANN })]);
    expect([idsOf(await store.list(NOTES)), store.revision()]).toEqual(['b', start]);
  });

  contract('rolls back a failed savepoint, and keeps the rest of its transaction', async (store) => {
    const start = store.revision();
    await store.transaction(async (transaction) => {
      const failing = transaction.savepoint(async () => {
        await transaction.put(NOTES, { id: 'a', about: ANN, counts: true });
        throw new Error('undone');
      });
      await expect(failing).rejects.toThrow('undone');
      await transaction.savepoint(() => transaction.put(NOTES, { id: 'b', about: BOB, counts: true }));
    });
    expect([idsOf(await store.list(NOTES)), store.revision()]).toEqual(['b', start + 1]);
    expect(await store.subjectsSince(start)).toEqual([BOB]);
  });

  contract('runs transactions one at a time', async (store) => {
    await insert(store, 'a');
    await Promise.all(Array.from({ length: 20 }, () => update(store, 'a', {})));
    expect((await store.hold('a'))?.version).toBe(21);
  });

  contract('finds holds', async (store) => {
    await insert(store, 'a', { repeatKey: 'k' });
    await insert(store, 'b', { actor: { name: BOB }, expiresAt: 5 });
    await insert(store, 'c', { status: 'released', dueAt: 200 });
    for (const [filter, ids] of [
      [{ statuses: ['held'] }, 'ab'],
      [{ actors: [] }, ''],
      [{ actors: [ANN], after: 'a' }, 'c'],
      [{ exceptActors: [ANN] }, 'b'],
      [{ exceptActors: [], dueBy: 100 }, 'ab'],
      [{ expiredBy: 5 }, 'b'],
      [{ newestFirst: true, after: 'c', limit: 1 }, 'b'],
    ] as const) {
      expect(idsOf(await store.holds(filter)), JSON.stringify(filter)).toBe(ids);
    }
    expect([(await store.holdByRepeatKey(ANN, 'k'))?.id, await store.holdByRepeatKey(BOB, 'k')]).toEqual([
      'a',
      undefined,
    ]);
  });

  contract('keeps and counts a request only while its hold is pending', async (store) => {
    await insert(store, 'a');
    await update(store, 'a', { status: 'released' });
    expect(await store.heldRequest('a')).toEqual(REQUEST);
    const [one, none] = [
      { count: 1, bytes: 10 },
      { count: 0, bytes: 0 },
    ];
    expect(await store.holdUsage(ANN)).toEqual({ related: one, strangers: none, actor: one });
    await update(store, 'a', { status: 'delivered' });
    expect(await store.heldRequest('a')).toBeUndefined();
    expect(await store.holdUsage(ANN)).toEqual({ related: none, strangers: none, actor: none });
  });

  contract('deletes what has expired, and never a pending hold', async (store) => {
    await put(store, { id: 'a', about: ANN, until: 1 }, { id: 'b', about: ANN });
    for (const id of 'abcd') await insert(store, id);
    for (const [id, dueAt] of Object.entries({ a: 1, b: 4e12, c: 5e12 }))
      await update(store, id, { status: 'failed', dueAt });
    await store.cleanUp(Date.now(), 1);
    expect([idsOf(await store.list(NOTES)), idsOf(await store.holds({}))]).toEqual(['b', 'cd']);
  });

  contract('spends a proof once, within a batch and between batches', async (store) => {
    const [one, other] = [newReplayKey(), newReplayKey()];
    expect(await spend(store, [one, one])).toEqual(['spent', 'replayed']);
    const raced = await Promise.all([spend(store, [other]), spend(store, [other])]);
    expect(raced.flat().sort()).toEqual(['replayed', 'spent']);
  });

  contract('signs the receipts for the actual denials', async (store) => {
    const proof = newReplayKey();
    await spend(store, [proof]);
    let sealedOn;
    await store.spend({ usages: [{}, { proof }], capacity: 1000, seal: (denials) => void (sealedOn = denials) });
    expect(sealedOn).toEqual([undefined, { cause: 'replayed' }]);
  });

  contract('leaves replay memory for other actors when one floods it', async (store) => {
    const outcomes: string[] = [];
    while (outcomes.length < 40) outcomes.push(...(await spend(store, [newReplayKey()], 32)));
    expect([outcomes[0], outcomes.at(-1)]).toEqual(['spent', 'memory_full']);
    expect(await spend(store, [newReplayKey(BOB)], 32)).toEqual(['spent']);
  });

  contract(
    'keeps its data when reopened, and does not accept a spent proof that it has dropped',
    async (store, reopen) => {
      const [fresh, old] = [newReplayKey(), newReplayKey(ANN, Math.floor(Date.now() / 1000) - 3600)];
      await put(store, { id: 'a', about: ANN, counts: true });
      await insert(store, 'a');
      await spend(store, [old]);
      await store.cleanUp(Date.now(), 10);
      await spend(store, [fresh]);
      const revision = store.revision();
      const again = await reopen();
      expect([again.revision(), await again.count(NOTES), await again.heldRequest('a')]).toEqual([
        revision,
        1,
        REQUEST,
      ]);
      expect(await spend(again, [fresh, old])).toEqual(['replayed', expect.stringMatching(/replayed|forgotten/)]);
    },
  );
}
