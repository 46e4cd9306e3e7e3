import { asRefusal, Refusal } from '../../core/refusal.js';
import { spendAirlock } from '../../evidence/documents/documents.js';
import type { ChangeContext, Committer } from '../../receipts/committer.js';
import type { Denial } from '../../store/commit.js';
import type { Preconditions } from '../../store/preconditions.js';
import { type Assessment, type EvaluatedRequest, type Identity, type KnownRequest, spent } from '../request.js';
import type { Effects, NotForwarded, RequestSource } from '../source.js';
import { receiptsOf } from './receipts.js';
import { rateLimited, unspendableProof, usageOf } from './usage.js';

/** What was stored. `retry` means that the store was not as the assessment assumed, so it must be made again. */
export type Stored =
  | { type: 'admitted'; receipt?: string }
  | (NotForwarded & { request: KnownRequest })
  | { type: 'retry'; identity: Identity | undefined };

class AirlockSpent extends Error {}

/** Stage 4: spends the proof and the rate limits, and stores the decision's effects with its receipts. It never throws. */
export async function commit(request: Assessment, source: RequestSource, committer: Committer): Promise<Stored> {
  try {
    const refused = refusalOf(request);
    if (!request.evaluation) return await commitReceipts(request, refused, committer);
    const spendsAirlock = !refused && !request.shadowed && request.airlock !== undefined;
    const preconditions = refused || spendsAirlock ? undefined : source.preconditions?.(request);
    if (preconditions) return await commitReceipts(request, undefined, committer, preconditions);

    const effects = await effectsOf(request, source);
    if (effects && typeof effects !== 'function') return await commitReceipts(request, effects, committer);
    if (!effects && !spendsAirlock) return await commitReceipts(request, refused, committer);
    return await commitEffects(request, effects, committer);
  } catch (error) {
    if (source.admitsWithoutCommit && request.evaluation?.verdict.decision === 'admit') return { type: 'admitted' };
    return withoutIdentity(request, asRefusal(error));
  }
}

function refusal(cause: Refusal): NotForwarded {
  return { type: 'refusal', refusal: cause };
}

async function effectsOf(
  request: EvaluatedRequest,
  source: RequestSource,
): Promise<Effects | NotForwarded | undefined> {
  try {
    return await source.effects?.(request);
  } catch (error) {
    return refusal(asRefusal(error));
  }
}

/** A request whose verdict is `hold` is refused too, unless its effects make a hold or shadow mode forwards it. */
function refusalOf(request: Assessment): NotForwarded | undefined {
  if (!request.evaluation) return refusal(request.refusal);
  if (request.refusal) return refusal(request.refusal);
  const { decision, reason } = request.evaluation.verdict;
  return decision === 'hold' && !request.shadowed ? refusal(new Refusal('below_floor', reason)) : undefined;
}

/** For a decision that changes nothing in the store. Only a forwarded request counts toward its rate limits. */
async function commitReceipts(
  request: KnownRequest,
  result: NotForwarded | undefined,
  committer: Committer,
  preconditions?: Preconditions,
): Promise<Stored> {
  const usage = usageOf(request, { counted: !result, preconditions });
  const receipts = receiptsOf(request, result);
  const committed = await committer.commit({ snapshot: request.snapshot, usage, receipts });
  if (committed.denial) return afterDenial(request, committed.denial, committer);
  return result ? { ...result, request } : { type: 'admitted', receipt: committed.receipts[0] };
}

/** For a decision that makes a hold, uses a pass, spends an attestation or the like. */
async function commitEffects(
  request: EvaluatedRequest,
  effects: Effects | undefined,
  committer: Committer,
): Promise<Stored> {
  const { snapshot, airlock, shadowed, actions } = request;
  let result: NotForwarded | undefined;
  const change = async (context: ChangeContext): Promise<void> => {
    result = (await effects?.(context)) ?? refusalOf(request);
    if (!result && !shadowed && airlock && !(await spendAirlock(context, airlock))) throw new AirlockSpent();
    for (const receipt of receiptsOf(request, result)) context.addReceipt(receipt);
  };
  try {
    const usage = usageOf(request, { counted: !request.refusal });
    const committed = await committer.commit({ snapshot, usage, change });
    if (committed.denial) return await afterDenial(request, committed.denial, committer);
    // The request's own receipts come last, one for each action.
    return result ? { ...result, request } : { type: 'admitted', receipt: committed.receipts.at(-actions.length) };
  } catch (error) {
    // Only `change` throws these two, and it runs after the usage was spent.
    const identity = spent(request.identity);
    if (error instanceof AirlockSpent) return { type: 'retry', identity };
    if (error instanceof Refusal) return commitReceipts({ ...request, identity }, refusal(error), committer);
    throw error;
  }
}

async function afterDenial(request: KnownRequest, denial: Denial, committer: Committer): Promise<Stored> {
  const { identity } = request;
  switch (denial.cause) {
    case 'precondition_failed':
      return { type: 'retry', identity };
    case 'challenge_used': {
      // A challenge earns C2 once. After that it is just the caller's own nonce.
      const unspent = identity?.unspent && { proof: identity.unspent.proof };
      return { type: 'retry', identity: identity && { ...identity, challenged: false, unspent } };
    }
    case 'over_quota': {
      const limited = refusal(rateLimited(request, denial.retryAfter));
      return commitReceipts({ ...request, identity: spent(identity) }, limited, committer);
    }
    default:
      return withoutIdentity(request, unspendableProof(denial.cause));
  }
}

/** A proof that could not be spent proves nothing, so its sender must not learn what the real signer would. */
function withoutIdentity(request: KnownRequest, cause: Refusal): Stored {
  return { ...refusal(cause), request: { ...request, identity: undefined, evaluation: undefined } };
}
