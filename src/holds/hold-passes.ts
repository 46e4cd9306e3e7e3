import { agentHeaders } from '../admission/agent-headers.js';
import type { Permit } from '../admission/permit.js';
import type { Petition } from '../admission/petition.js';
import type { Reconsideration } from '../admission/reconsider.js';
import type { LiveConfig } from '../config/live-config.js';
import { Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { type Hold, isPending } from '../store/hold.js';
import type { Store } from '../store/store.js';
import { type HoldQueue, passKeyOf } from './hold-queue.js';
import type { HoldReview } from './hold-review.js';
import type { Change, HoldSteps } from './hold-steps.js';

/** Another replica's approval is announced to nobody here. */
const POLL_MILLISECONDS = 400;
const USED: Partial<Hold> = {
  status: 'delivered',
  needs: [],
  reason: 'Its caller made the call again, and it passed.',
};

/** The caller of a held call. */
export interface Waiter {
  /** The caller has gone, or is to be answered now. No pass is used after this. */
  signal: AbortSignal;
  /** False where it must be answered at once. */
  mayWait: boolean;
  /** Throws a `Refusal` if something besides the verdict now stands in the call's way. */
  recheck(): Promise<unknown>;
}

/** Holds whose callers wait for the answer. The gateway never delivers one: once released, it lets the same call pass once. */
export class HoldPasses {
  constructor(
    private readonly store: Store,
    private readonly reconsideration: Reconsideration,
    private readonly holds: { queue: HoldQueue; steps: HoldSteps; review: HoldReview },
    private readonly config: LiveConfig,
  ) {}

  /** Makes or joins the call's hold, and waits. Gives a permit if it is released in time. Throws a `Refusal` if it ends. */
  async obtain(petition: Petition, waiter: Waiter): Promise<{ hold: Hold; permit?: Permit }> {
    const until = performance.now() + (waiter.mayWait ? petition.inbound.snapshot.config.limits.hold_wait * 1000 : 0);
    const earlier = await this.latestFor(petition);
    let hold = earlier?.status === 'rejected' ? earlier : await this.holds.queue.place(petition);
    for (;;) {
      if (waiter.signal.aborted) return { hold };
      if (!isPending(hold)) throw await this.ending(hold);
      const permit = hold.status === 'released' ? await this.use(hold, petition, waiter) : undefined;
      if (permit) return { hold, permit };
      const left = until - performance.now();
      if (left > 0) await this.nextStep(hold.id, Math.min(left, POLL_MILLISECONDS), waiter.signal);
      hold = (await this.store.hold(hold.id)) ?? { ...hold, status: 'expired' };
      if (left <= 0 && isPending(hold)) return { hold };
    }
  }

  /** For a call that is admitted without its hold, as after a relation was granted: the hold must not pass it again. */
  async retire(petition: Petition): Promise<void> {
    const actor = petition.caller?.name;
    if (!actor || !petition.classified?.call.awaited || (await this.store.holdUsage(actor)).actor.count === 0) return;
    const hold = await this.latestFor(petition);
    if (hold && isPending(hold)) await this.holds.steps.change(hold.id, (now) => (isPending(now) ? USED : undefined));
  }

  /** The pass stays used, since the agent may have acted. */
  async noteFailure({ id }: Hold, { reason }: Refusal): Promise<void> {
    await this.holds.steps.change(id, () => ({ status: 'failed', reason }));
  }

  private async latestFor(petition: Petition): Promise<Hold | undefined> {
    const [actor, key] = [petition.proof?.signer, passKeyOf(petition)];
    const hold = actor && key ? await this.store.holdByRepeatKey(actor.name, key) : undefined;
    return hold && hold.actor.key === actor?.key && Date.now() < hold.expiresAt ? hold : undefined;
  }

  private async use(
    hold: Hold,
    { inbound, caller, classified }: Petition,
    waiter: Waiter,
  ): Promise<Permit | undefined> {
    const { body } = inbound.request;
    if (!caller || !body) throw new Error('only a proven call can use a pass');
    await waiter.recheck();
    const take: Change = (now) => {
      const isGood = now.status === 'released' && Date.now() < now.expiresAt && !waiter.signal.aborted;
      return isGood ? USED : undefined;
    };
    const headers = agentHeaders(inbound, classified?.call.json ?? false);
    const { permit, decision } = await this.reconsideration.permitPass(
      this.config.current,
      { ...hold, bound: caller.bound, challenged: caller.challenged },
      { target: inbound.target.raw, headers, body: body.bytes },
      { sha256: body.sha256, take: async () => (await this.holds.steps.change(hold.id, take)) !== undefined },
    );
    if (decision !== 'admit') await this.holds.review.reviewOne(hold);
    return permit;
  }

  /** A rejection is told once, to a call that waits or to the next try. The try after that asks anew. */
  private async ending({ id, status, reason, note }: Hold): Promise<Refusal> {
    if (status === 'delivered' || status === 'failed')
      return new Refusal('conflict', `Hold ${id} passes one call, and an identical call has used it.`);
    if (status === 'expired') return new Refusal('denied', `Hold ${id} ran out of time. Call again to ask anew.`);
    await this.holds.steps.change(id, ({ repeatKey }) => (repeatKey ? { repeatKey: undefined } : undefined));
    return new Refusal('denied', `Hold ${id} was rejected. ${reason}${note ? ` Note: ${quoted(note, 500)}` : ''}`);
  }

  private nextStep(id: string, milliseconds: number, signal: AbortSignal): Promise<void> {
    const { steps } = this.holds;
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        steps.off('step', onStep);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const onStep = (_step: unknown, hold: Hold): void => {
        if (hold.id === id) wake();
      };
      const timer = setTimeout(wake, signal.aborted ? 0 : milliseconds);
      steps.on('step', onStep);
      signal.addEventListener('abort', wake);
    });
  }
}
