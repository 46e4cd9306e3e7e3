import type { EvaluatedRequest } from '../admission/request.js';
import type { Effects, HoldOrRefusal } from '../admission/source.js';
import { Refusal } from '../core/refusal.js';
import type { ChangeContext } from '../receipts/committer.js';
import type { Transaction } from '../store/commit.js';
import { type Hold, HOLD_STATUSES, type HoldReader, isPending, PENDING_STATUSES } from '../store/hold.js';
import type { NoHold } from '../store/preconditions.js';
import { insertWithinCaps } from './caps.js';
import { PASS_USED, refuseForEndedHold } from './passes.js';
import type { HoldReview } from './review.js';
import { retriesUsedPass } from './sdk-retries.js';
import type { HoldSteps } from './steps.js';
import { fingerprintOf, followUpKey, newHold, repeatKeyOf } from './new-hold.js';

/** A larger call is digested only after its proof is spent, so that a replay cannot cause that work. */
const MAX_EARLY_DIGEST_BYTES = 8 * 1024;

function mayRepeatHold({ identity, actions, shadowed }: EvaluatedRequest): boolean {
  return identity !== undefined && actions[0].holdable && !shadowed;
}

/** The precondition that the request repeats no hold. A finished hold is still found by its `Idempotency-Key`. */
export function repeatsNoHold(request: EvaluatedRequest): NoHold | undefined {
  const { identity, call, http } = request;
  if (!identity || !mayRepeatHold(request)) return undefined;
  const isLarge = call.awaited && (http.body?.bytes.length ?? 0) > MAX_EARLY_DIGEST_BYTES;
  // A follow-up has two keys, and a precondition takes only one.
  const repeatKey = isLarge || call.awaited?.followUps?.ownDigest ? undefined : repeatKeyOf(request);
  if (call.awaited) return { actor: identity.name, repeatKey, statuses: PENDING_STATUSES };
  return repeatKey === undefined ? undefined : { actor: identity.name, repeatKey, statuses: HOLD_STATUSES };
}

/** The pass that an approved call has left for this follow-up, unless it is used or has expired. */
async function followUpPass(reader: HoldReader, request: EvaluatedRequest): Promise<Hold | undefined> {
  const { identity, call } = request;
  const digest = call.awaited?.followUps?.ownDigest?.();
  const hold =
    identity && digest ? await reader.holdByRepeatKey(identity.name, followUpKey(request, digest)) : undefined;
  return hold && (isPending(hold) || hold.status === 'rejected') && Date.now() < hold.expiresAt ? hold : undefined;
}

/** Throws a `Refusal` if the request's `Idempotency-Key` belongs to another request. */
async function earlierHold(reader: HoldReader, request: EvaluatedRequest): Promise<Hold | undefined> {
  const [signer, key] = [request.identity?.signer, repeatKeyOf(request)];
  if (!signer || !key) return undefined;
  const earlier = (await followUpPass(reader, request)) ?? (await reader.holdByRepeatKey(signer.name, key));
  if (earlier?.pass) return earlier.actor.key === signer.key && Date.now() < earlier.expiresAt ? earlier : undefined;
  if (earlier && earlier.fingerprint !== fingerprintOf(request))
    throw new Refusal('conflict', 'This Idempotency-Key belongs to another request. Use a new key for a new request.');
  return earlier;
}

/** The effects of a live request on the holds: it creates one, repeats one or uses a pass. */
export class HoldQueue {
  constructor(
    private readonly store: HoldReader,
    private readonly steps: HoldSteps,
    private readonly review: HoldReview,
    /** Runs in the transaction that stores a new hold. */
    private readonly onNewHold: (transaction: Transaction, hold: Hold) => Promise<void>,
  ) {}

  async effectsOf(request: EvaluatedRequest): Promise<Effects | HoldOrRefusal | undefined> {
    if (!mayRepeatHold(request)) return undefined;
    const { decision } = request.evaluation.verdict;
    if (!request.call.awaited) {
      // A repeated `Idempotency-Key` gets its hold back, whatever the verdict is now.
      const hold = await earlierHold(this.store, request);
      if (hold) return { type: 'hold', hold, repeated: true };
    } else if (decision === 'admit') {
      return (context) => this.retireMatchingHold(context, request);
    }
    return decision === 'hold' ? (context) => this.joinOrCreate(context, request) : undefined;
  }

  /** A call that is admitted without its hold, as after a new relation, must not pass a second time with that hold. */
  private async retireMatchingHold(context: ChangeContext, request: EvaluatedRequest): Promise<undefined> {
    const earlier = await earlierHold(context.transaction, request);
    if (earlier && isPending(earlier)) await this.steps.updateIn(context, earlier.id, () => PASS_USED);
  }

  private async joinOrCreate(context: ChangeContext, request: EvaluatedRequest): Promise<HoldOrRefusal> {
    const { transaction, afterCommit } = context;
    const earlier = await earlierHold(transaction, request);
    if (earlier?.pass && (earlier.status === 'rejected' || retriesUsedPass(earlier, request)))
      return refuseForEndedHold(context, this.steps, earlier);
    const joins = earlier && (!earlier.pass || isPending(earlier));
    const [hold, heldRequest] = joins ? [earlier] : newHold(request);
    if (heldRequest) {
      await insertWithinCaps(transaction, hold, heldRequest, request.snapshot.config.limits);
      await this.onNewHold(transaction, hold);
    }
    afterCommit(() => {
      if (heldRequest) this.steps.announce('created', hold);
      this.review.reviewIfStale(hold.actor.name, request.snapshot, request.evaluation.revision);
    });
    return { type: 'hold', hold, repeated: !heldRequest };
  }
}
