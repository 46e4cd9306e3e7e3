import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { guarding } from '../rules/support.js';
import { planner } from '../support/actors.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';
import { Caller, HEAP_CAP, newStore, outcomeOf, repeatConcurrently, report, SEED } from './support.js';
import { seeded, sized, STORES, Tally } from './support.js';

const KILLS = sized(30, 4);
/** The limit rises by this much at each start, so that kills land both below it and at it. */
const LIMIT_STEP = 60;

test.each(STORES)(
  `on %s, a budget agrees with the receipts after each of ${KILLS} kills (seed ${SEED})`,
  async (kind) => {
    const store = await newStore(kind);
    const rig = await Rig.prepare((config) => Object.assign(config, { store }));
    const [moments, outcomes] = [seeded('moments'), new Tally()];
    let [limit, sent] = [0, 0];
    const forwarded = () => rig.agent.received.map(({ body }) => JSON.parse(body).serial);

    /** Starts with a higher limit, and checks what the last process left. */
    async function restart() {
      const before = limit;
      limit += LIMIT_STEP;
      rig.write(guarding({ budget: { limit, per: '1d', then: 'deny' }, show: ['args.serial'] }));
      await rig.spawn(HEAP_CAP);
      await expect.poll(() => isReady(rig)).toBe(true);
      const receipts = rig.receipts().filter(({ action, decision }) => action === 'refund' && decision === 'admit');
      const counted = new Set(receipts.map(({ shown }) => shown['args.serial']));
      const [{ used }] = (await rig.admin('GET', '/budgets')).json.budgets;
      expect(used).toBe(receipts.length);
      expect(used).toBeLessThanOrEqual(before);
      expect(forwarded().filter((serial) => !counted.has(serial))).toEqual([]);
      return used;
    }

    async function spend(caller: Caller) {
      const response = await caller.bound(planner, 'POST', '/refunds', { serial: ++sent });
      outcomes.add(response.status === 0 ? 'cut off' : outcomeOf(response));
      return response.status;
    }

    for (let kill = 0; kill < KILLS; kill++) {
      const room = limit + LIMIT_STEP - (await restart());
      const [caller, before] = [new Caller(rig.url), rig.agent.received.length];
      const stop = repeatConcurrently(12, () => spend(caller));
      const moment = before + 1 + moments() * (room - 1);
      await expect
        .poll(() => rig.agent.received.length, { timeout: 60_000, interval: 1 })
        .toBeGreaterThanOrEqual(moment);
      await sleep(moments() * 5);
      rig.child!.kill('SIGKILL');
      await Promise.all([stop(), rig.stop('SIGKILL')]);
      await caller.close();
    }

    // What is left can still be spent, to the last unit.
    const [used, caller] = [await restart(), new Caller(rig.url)];
    const statuses = await Promise.all(Array.from({ length: limit - used + 10 }, () => spend(caller)));
    expect(statuses.filter((status) => status === 200)).toHaveLength(limit - used);
    report(`budget on ${kind}`, { limit, forwarded: forwarded().length, outcomes: outcomes.counts });
    expect(outcomes.outcomes).toEqual(['200', '403 denied', 'cut off']);
    expect(await rig.stop()).toBe(0);
    expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
  },
);
