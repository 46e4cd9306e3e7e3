import { expect, it, vi } from 'vitest';
import { Actor, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const other = new Actor('other.aint');

/** 300 holds of one actor, which is more than a sweep takes, and then one of another. */
async function withQueue() {
  const rig = await Rig.start((config) => {
    config.actors[other.name] = { public_key: other.publicKey };
    Object.assign(config.limits, { holds_per_actor: 1000, stranger_holds: 1000 });
  });
  for (let batch = 0; batch < 6; batch++) await Promise.all(Array.from({ length: 50 }, () => rig.push(other)));
  const { id } = (await rig.push(stranger)).json;
  const { holdReview } = rig.gateway!.services;
  await holdReview.task.idle();
  return { rig, id, holdReview };
}

it('decides again only the holds that a reload can affect', async () => {
  const { rig, id, holdReview } = await withQueue();
  vi.spyOn(holdReview, 'sweep').mockImplementation(() => holdReview.request([]));
  const reviewOne = vi.spyOn(holdReview, 'reviewOne');
  const reviewedAfter = async (edit) => {
    reviewOne.mockClear();
    await rig.reconfigure(edit);
    await holdReview.task.idle();
    return reviewOne.mock.calls.length;
  };
  expect(await reviewedAfter((config) => (config.log_level = 'warn'))).toBe(0);
  expect(await reviewedAfter((config) => (config.actors[stranger.name].relation = {}))).toBe(1);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect(await reviewedAfter((config) => (config.policy.intents.ipoll_push = { require_snaft: true }))).toBe(300);
});

it('sweeps a bounded part of the queue, and goes on from there', async () => {
  const { holdReview } = await withQueue();
  const reviewOne = vi.spyOn(holdReview, 'reviewOne');
  for (const total of [250, 301]) {
    holdReview.sweep();
    await holdReview.task.idle();
    expect(new Set(reviewOne.mock.calls.map(([hold]) => hold.id)).size).toBe(total);
  }
});

it('takes an actor with new evidence before the rest of a review of all holds', async () => {
  const { holdReview } = await withQueue();
  const reviewOne = holdReview.reviewOne.bind(holdReview);
  const order: string[] = [];
  holdReview.reviewOne = (hold, options) => {
    if (order.push(hold.actor.name) === 1) holdReview.request([stranger.name as never]);
    return reviewOne(hold, options);
  };
  holdReview.request();
  await holdReview.task.idle();
  expect(order.indexOf(stranger.name)).toBe(50);
});
