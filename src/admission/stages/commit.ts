import { asRefusal, Refusal } from '../../core/refusal.js';
import { spendAirlock } from '../../evidence/documents/documents.js';
import type { ChangeContext, Committer } from '../../receipts/committer.js';
import type { Denial } from '../../store/commit.js';
import type { Preconditions } from '../../store/preconditions.js';
import {
  type Assessment,
  type EvaluatedRequest,
  type Identity,
  type RequestSoFar,
  withProofSpent,
} from '../request.js';
import type { Effects, HoldOrRefusal, RequestSource } from '../source.js';
import { chargeBudgets, chargesOf } from './budgets.js';
import { receiptsOf } from './receipts.js';
import { rateLimited, unspendableProof, usageOf } from './usage.js';

/** `retry` means that the store was not as the assessment assumed, so nothing was decided and it must be made again. */
export type CommitResult =
  | { type: 'admitted'; receipt?: string }
  | (HoldOrRefusal & { request: RequestSoFar; receipt?: string })
  | { type: 'retry'; identity: Identity | undefined };

/** An attestation or a budget that the evaluation counted on was spent by another request meanwhile. */
class SpentMeanwhile extends Error {}

/** Stage 4: spends the proof and the rate limits, and stores the decision's effects with its receipts. It never throws. */
export async function commit(request: Assessment, source: RequestSource, committer: Committer): Promise<CommitResult> {
  try {
    const byVerdict = resultWithoutEffects(request);
    if (!request.evaluation) return await commitReceipts(request, byVerdict, committer);
    const changesStore = needsTransaction(request, committer);

    // An admitted request nearly always has no effects. The commit checks that, which saves a look-up.
    const preconditions = byVerdict || changesStore ? undefined : source.preconditions?.(request);
    const effects = preconditions ? undefined : await effectsOf(request, source);
    if (typeof effects === 'function' || (changesStore && !effects))
      return await commitEffects(request, effects, committer);
    return await commitReceipts(request, effects ?? byVerdict, committer, preconditions);
  } catch (error) {
    if (source.admitsWithoutCommit && request.evaluation?.verdict.decision === 'admit') return { type: 'admitted' };
    return withoutIdentity(request, asRefusal(error));
  }
}

/** Whether a request that is forwarded changes more than its usage can. */
function needsTransaction(request: EvaluatedRequest, committer: Committer): boolean {
  if (request.airlock && !request.shadowed && !resultWithoutEffects(request)) return true;
  return (request.hold !== undefined || !committer.takesCharges) && chargesOf(request) !== undefined;
}

function refused(cause: Refusal): HoldOrRefusal {
  return { type: 'refusal', refusal: cause };
}

async function effectsOf(
  request: EvaluatedRequest,
  source: RequestSource,
): Promise<Effects | HoldOrRefusal | undefined> {
  try {
    return await source.effects?.(request);
  } catch (error) {
    return refused(asRefusal(error));
  }
}

/** Nothing if the request is to be forwarded. A `hold` verdict is a refusal unless an effect makes the hold. */
function resultWithoutEffects(request: Assessment): HoldOrRefusal | undefined {
  if (!request.evaluation) return refused(request.refusal);
  if (request.refusal) return refused(request.refusal);
  const { decision, reason } = request.evaluation.verdict;
  return decision === 'hold' && !request.shadowed ? refused(new Refusal('below_floor', reason)) : undefined;
}

/** For a decision that changes nothing in the store. */
async function commitReceipts(
  request: RequestSoFar,
  result: HoldOrRefusal | undefined,
  committer: Committer,
  preconditions?: Preconditions,
): Promise<CommitResult> {
  const usage = usageOf(request, {
    counted: !result || (result.type === 'refusal' && result.counted === true),
    preconditions,
    charges: result ? undefined : chargesOf(request),
  });
  const receipts = receiptsOf(request, result);
  const committed = await committer.commit({ snapshot: request.snapshot, usage, receipts });
  if (committed.denial) return afterDenial(request, committed.denial, committer);
  const [receipt] = committed.receipts;
  return result ? { request, receipt, ...result } : { type: 'admitted', receipt };
}

/** For a decision that makes a hold, uses a pass, spends an attestation or a budget, or the like. */
async function commitEffects(
  request: EvaluatedRequest,
  effects: Effects | undefined,
  committer: Committer,
): Promise<CommitResult> {
  const { snapshot, airlock, shadowed, actions } = request;
  let result: HoldOrRefusal | undefined;
  const change = async (context: ChangeContext): Promise<void> => {
    result = (await effects?.(context)) ?? resultWithoutEffects(request);
    if (!result && !shadowed && airlock && !(await spendAirlock(context, airlock))) throw new SpentMeanwhile();
    if (!result && !(await chargeBudgets(context.transaction, request))) throw new SpentMeanwhile();
    for (const receipt of receiptsOf(request, result)) context.addReceipt(receipt);
  };
  try {
    const usage = usageOf(request, { counted: !request.refusal });
    // Attestations and budgets are records, which only an exclusive transaction changes.
    const locking = airlock || chargesOf(request) ? 'exclusive' : 'shared';
    const committed = await committer.commit({ snapshot, usage, change, locking });
    if (committed.denial) return await afterDenial(request, committed.denial, committer);
    // The request's own receipts come last, one for each action.
    return result ? { ...result, request } : { type: 'admitted', receipt: committed.receipts.at(-actions.length) };
  } catch (error) {
    // Only `change` throws these two, and it runs after the usage was spent.
    const identity = withProofSpent(request.identity);
    if (error instanceof SpentMeanwhile) return { type: 'retry', identity };
    if (error instanceof Refusal) return commitReceipts({ ...request, identity }, refused(error), committer);
    throw error;
  }
}

async function afterDenial(request: RequestSoFar, denial: Denial, committer: Committer): Promise<CommitResult> {
  const { identity } = request;
  switch (denial.cause) {
    case 'precondition_failed':
      return { type: 'retry', identity };
    case 'over_budget':
      return { type: 'retry', identity: withProofSpent(identity) };
    case 'challenge_used': {
      // A challenge earns C2 once. After that it is just the caller's own nonce.
      const unspent = identity?.unspent && { proof: identity.unspent.proof };
      return { type: 'retry', identity: identity && { ...identity, challenged: false, unspent } };
    }
    case 'over_quota': {
      const limited = refused(rateLimited(request, denial.retryAfter));
      return commitReceipts({ ...request, identity: withProofSpent(identity) }, limited, committer);
    }
    default:
      return withoutIdentity(request, unspendableProof(denial.cause));
  }
}

/** A proof that could not be spent proves nothing, so its sender must not learn what the real signer would. */
function withoutIdentity(request: RequestSoFar, cause: Refusal): CommitResult {
  return { ...refused(cause), request: { ...request, identity: undefined, evaluation: undefined } };
}
