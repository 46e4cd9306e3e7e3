import { setTimeout as sleep } from 'node:timers/promises';
import type { Outcome } from '../admission/admit.js';
import { agentHeaders } from '../admission/agent-headers.js';
import { type RequestSoFar, receivedAgain } from '../admission/request.js';
import type { Effects, HoldOrRefusal } from '../admission/source.js';
import type { LiveConfig } from '../config/live-config.js';
import { asRefusal, Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import { type Hold, type HoldReader, isPending, type StoredResponse } from '../store/hold.js';
import { storeFollowUpPass } from './follow-ups.js';
import { hideInBody } from './hide-credentials.js';
import type { HoldReevaluator } from './reevaluator.js';
import type { HoldReview } from './review.js';
import { markOfUse } from './sdk-retries.js';
import type { HoldSteps, HoldUpdate } from './steps.js';

/** An approval at another replica raises no event here, so a waiting call also polls the store. */
const POLL_MILLISECONDS = 400;

export const PASS_USED: Partial<Hold> = {
  status: 'delivered',
  needs: [],
  reason: "Its caller's call passed.",
};

/** The caller of a held call. */
export interface Waiter {
  /** Aborts when the caller disconnects or must get its response now. No pass is used after that. */
  signal: AbortSignal;
  /** False if the caller must get its response at once. */
  mayWait: boolean;
  /** Decides the call once more, with these effects, so that its refusal gets a receipt. */
  refuse(effects: Effects): Promise<Outcome>;
}

/** A rejection is reported once, to a waiting call or to the next attempt. The attempt after that makes a new hold. */
export async function refuseForEndedHold(context: ChangeContext, steps: HoldSteps, hold: Hold): Promise<HoldOrRefusal> {
  const { id, status, reason, note } = hold;
  const refuse = (code: 'conflict' | 'denied', what: string): HoldOrRefusal => ({
    type: 'refusal',
    refusal: new Refusal(code, `Hold ${id} ${what}`),
    endedHold: id,
  });
  if (status === 'expired') return refuse('denied', 'ran out of time. Call again to ask anew.');
  if (status !== 'rejected') return refuse('conflict', 'passes one call, and an identical call has used it.');
  await steps.updateIn(context, id, ({ repeatKey }) => (repeatKey ? { repeatKey: undefined } : undefined));
  return refuse('denied', `was rejected. ${reason}${note ? ` Note: ${quoted(note, 500)}` : ''}`);
}

/** Holds whose callers wait for the response. The gateway never delivers one: once released, it lets the same call pass once. */
export class HoldPasses {
  constructor(
    private readonly store: HoldReader,
    private readonly reevaluator: HoldReevaluator,
    private readonly steps: HoldSteps,
    private readonly review: HoldReview,
    private readonly config: LiveConfig,
    private readonly committer: Committer,
  ) {}

  /** Waits up to `hold_wait`. The outcome is a permit if the hold is released in time, and a refusal if it ends. */
  async wait(held: Outcome & { type: 'hold' }, waiter: Waiter): Promise<Outcome> {
    const { request } = held;
    const seconds = request.route?.holdWait ?? request.snapshot.config.limits.hold_wait;
    const until = performance.now() + (waiter.mayWait ? seconds * 1000 : 0);
    let { hold } = held;
    try {
      while (!waiter.signal.aborted) {
        if (!isPending(hold)) return await waiter.refuse((context) => refuseForEndedHold(context, this.steps, hold));
        const outcome = hold.status === 'released' ? await this.use(hold, request, waiter.signal) : undefined;
        if (outcome?.type === 'permit') return outcome;
        const left = until - performance.now();
        if (left > 0) await this.nextStep(hold.id, Math.min(left, POLL_MILLISECONDS), waiter.signal);
        hold = (await this.store.hold(hold.id)) ?? { ...hold, status: 'expired' };
        if (left <= 0 && isPending(hold)) break;
      }
    } catch (error) {
      return waiter.refuse(() => Promise.reject(asRefusal(error)));
    }
    return { ...held, hold };
  }

  /** Lets the follow-up with this digest pass once, on the approvals of the pass that `request` has used. */
  async extendTo(request: RequestSoFar, digest: string): Promise<void> {
    await this.committer.change((context) => storeFollowUpPass(context, this.steps, request, digest));
  }

  /** The pass stays used, since the agent may have acted. */
  async noteFailure({ id }: Hold, { reason }: Pick<Refusal, 'reason'>): Promise<void> {
    await this.steps.update(id, ({ status }) => (status === 'failed' ? undefined : { status: 'failed', reason }));
  }

  /** The caller has had the response itself, so the copy is only for the hold's story, and keeps no credential. */
  async noteResponse({ id }: Hold, response: StoredResponse): Promise<void> {
    await this.steps.update(id, () => ({ response: { ...response, body: hideInBody(response.body) } }));
  }

  private async use(hold: Hold, request: RequestSoFar, signal: AbortSignal): Promise<Outcome> {
    const take: HoldUpdate = ({ status, expiresAt }) =>
      status === 'released' && Date.now() < expiresAt && !signal.aborted
        ? { ...PASS_USED, ...markOfUse(hold, request) }
        : undefined;
    const takePass: Effects = async (context) => {
      if (await this.steps.updateIn(context, hold.id, take)) return undefined;
      throw new Refusal('conflict', 'The pass is no longer there to be used.');
    };
    // This attempt's proof counts, not the proof of the attempt that made the hold.
    const { bound = false, challenged = false } = request.identity ?? {};
    const { outcome, decision } = await this.reevaluator.admit(
      receivedAgain(request, this.config.current),
      { ...hold, bound, challenged },
      {
        effects: ({ evaluation }) => (evaluation.verdict.decision === 'admit' ? takePass : undefined),
        forwardedHeaders: agentHeaders,
      },
    );
    if (decision !== 'admit') await this.review.reviewOne(hold);
    return outcome;
  }

  /** Waits until the hold takes a step, the time is up or `signal` aborts. */
  private async nextStep(id: string, milliseconds: number, signal: AbortSignal): Promise<void> {
    const stepped = new AbortController();
    const onStep = (_step: unknown, hold: Hold): void => {
      if (hold.id === id) stepped.abort();
    };
    this.steps.on('step', onStep);
    await sleep(milliseconds, undefined, { signal: AbortSignal.any([signal, stepped.signal]) }).catch(() => undefined);
    this.steps.off('step', onStep);
  }
}
