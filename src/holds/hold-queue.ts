import type { Admission } from '../admission/admission.js';
import { agentHeaders } from '../admission/agent-headers.js';
import { decisionReceipt, type Petition } from '../admission/petition.js';
import { standingOf } from '../admission/reconsider.js';
import { sha256Hex } from '../core/hash.js';
import { headerValue } from '../core/headers.js';
import { newId } from '../core/ids.js';
import { digitsOf } from '../core/posture.js';
import { Refusal } from '../core/refusal.js';
import { type HeldRequest, type Hold, HOLD_STATUSES, isPending, PENDING_STATUSES } from '../store/hold.js';
import type { Preconditions } from '../store/preconditions.js';
import type { Reader, Store, Transaction } from '../store/store.js';
import { requireRoom } from './hold-caps.js';
import type { HoldReview } from './hold-review.js';
import type { HoldSteps } from './hold-steps.js';

/** A larger call is slow to digest, which a replay must not be able to cause. It counts on its actor having no hold at all. */
const LARGEST_DIGESTED_AT_ONCE = 8 * 1024;

/** The prefix keeps it apart from every digest of an `Idempotency-Key`. */
export function passKeyOf({ classified }: Petition): string | undefined {
  const digest = classified?.call.awaited?.digest();
  return digest && `call:${digest}`;
}

function repeatKeyOf(petition: Petition): string | undefined {
  if (petition.classified?.call.awaited) return passKeyOf(petition);
  const key = headerValue(petition.inbound.request.headers, 'idempotency-key');
  return key ? sha256Hex(key) : undefined;
}

/** That the request repeats no hold, for one that could. A finished hold still answers to its `Idempotency-Key`. */
export function repeatsNoHold(petition: Petition): Preconditions | undefined {
  const { caller, classified, inbound } = petition;
  if (!caller || !classified?.holdable) return undefined;
  if (classified.call.awaited) {
    const isSmall = (inbound.request.body?.bytes.length ?? 0) <= LARGEST_DIGESTED_AT_ONCE;
    return {
      noHold: { actor: caller.name, repeatKey: isSmall ? passKeyOf(petition) : undefined, statuses: PENDING_STATUSES },
    };
  }
  const repeatKey = repeatKeyOf(petition);
  return repeatKey === undefined ? undefined : { noHold: { actor: caller.name, repeatKey, statuses: HOLD_STATUSES } };
}

function fingerprintOf({ inbound: { request } }: Petition): string {
  return sha256Hex(`${request.method} ${request.target} ${request.body?.sha256}`);
}

/** On delivery the hold's id takes the place of the sender's `Idempotency-Key`. */
function withoutIdempotencyKey(headers: readonly string[]): string[] {
  return headers.filter((_value, index) => !/^idempotency[^a-z0-9]key$/.test(headers[index - (index % 2)] ?? ''));
}

function newHold(petition: Petition): [Hold, HeldRequest] {
  const { inbound, proof, caller, classified, question, judgement } = petition;
  const { method, body } = inbound.request;
  if (!proof || !caller || !question || !body || judgement?.verdict.decision !== 'hold') {
    throw new Error('only a proven request that was judged to wait can be held');
  }
  const headers = withoutIdempotencyKey(agentHeaders(inbound, classified?.call.json ?? false));
  const now = Date.now();
  const hold: Hold = {
    ...standingOf(question, judgement.verdict),
    id: newId('h'),
    status: 'held',
    version: 1,
    actor: proof.signer,
    bound: caller.bound,
    challenged: caller.challenged,
    method,
    path: inbound.target.path,
    bodySha256: body.sha256,
    fingerprint: fingerprintOf(petition),
    repeatKey: repeatKeyOf(petition),
    pass: classified?.call.awaited && {
      lifetime: inbound.snapshot.config.limits.pass_ttl * 1000,
      operation: classified.call.operation,
    },
    bytes: body.bytes.length + inbound.target.raw.length + headers.join('').length,
    pool: digitsOf(judgement.verdict.posture).C >= 4 ? 'related' : 'strangers',
    createdAt: now,
    expiresAt: now + inbound.snapshot.config.limits.hold_ttl * 1000,
    dueAt: now,
    approvals: [],
    attempts: 0,
  };
  return [hold, { target: inbound.target.raw, headers, body: body.bytes }];
}

async function earlierHold(reader: Reader, petition: Petition): Promise<Hold | undefined> {
  const [actor, key] = [petition.proof?.signer, repeatKeyOf(petition)];
  const earlier = actor && key ? await reader.holdByRepeatKey(actor.name, key) : undefined;
  if (earlier?.pass) {
    const isOpen = isPending(earlier) && Date.now() < earlier.expiresAt && earlier.actor.key === actor?.key;
    return isOpen ? earlier : undefined;
  }
  if (earlier && earlier.fingerprint !== fingerprintOf(petition)) {
    throw new Refusal('conflict', 'This Idempotency-Key belongs to another request. Use a new key for a new request.');
  }
  return earlier;
}

/** Where requests enter the queue. */
export class HoldQueue {
  constructor(
    private readonly store: Store,
    private readonly admission: Admission,
    private readonly steps: HoldSteps,
    private readonly review: HoldReview,
    /** What else must be stored if, and only if, a hold is. */
    private readonly alongside: (transaction: Transaction, hold: Hold) => Promise<void>,
  ) {}

  /** The hold that this request repeats, whatever would be decided of it now. Throws a `Refusal`. */
  async repeated(petition: Petition): Promise<Hold | undefined> {
    if (
      !petition.judgement ||
      !petition.classified?.holdable ||
      !petition.inbound.request.headers.has('idempotency-key')
    )
      return undefined;
    const earlier = await earlierHold(this.store, petition);
    if (earlier)
      await this.admission.spend(
        petition,
        { ...decisionReceipt(petition, 'hold'), step: 'repeated', hold: earlier.id },
        { counted: false },
      );
    return earlier;
  }

  /** Resolves once the hold is synced and receipted. Throws a `Refusal`, and then nothing waits. */
  async place(petition: Petition): Promise<Hold> {
    const { snapshot } = petition.inbound;
    const [fresh, request] = newHold(petition);
    await this.admission.spend(petition);
    const hold = await this.store.transaction(async (transaction) => {
      const raced = await earlierHold(transaction, petition);
      if (raced) return raced;
      await requireRoom(transaction, fresh, snapshot.config.limits);
      await transaction.insertHold(fresh, request);
      await this.alongside(transaction, fresh);
      return fresh;
    });
    try {
      const step = hold === fresh ? undefined : 'repeated';
      await this.admission.spend(petition, { ...decisionReceipt(petition, 'hold'), step, hold: hold.id });
    } catch (error) {
      // The sender is told to try again, so this copy must not be delivered too.
      const withdrawn: Partial<Hold> = {
        status: 'failed',
        repeatKey: undefined,
        reason: 'Its receipt could not be written.',
      };
      if (hold === fresh) await this.steps.change(hold.id, () => withdrawn).catch(() => undefined);
      throw error;
    }
    if (hold === fresh) this.steps.announce('created', hold);
    this.review.catchUp(hold.actor.name, snapshot, petition.judgement?.revision);
    return hold;
  }
}
