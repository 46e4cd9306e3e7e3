import type { Snapshot } from '../../config/snapshot.js';
import { messageOf } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import type { RuleSet } from '../../policy/rules.js';
import type { Decision } from '../../policy/verdict.js';
import { type Receipt, receiptId } from '../../receipts/receipt.js';
import type { ChainSource } from '../../receipts/segments.js';
import { parseReceipt } from '../../receipts/verify.js';
import type { OfflineDecision } from './offline.js';
import { type DecisionReceipt, noteApproved, redecide, Undecidable } from './redecide.js';
import { ReplayedBudgets } from './replayed-rules.js';

const MAX_EXAMPLES = 5;

interface Group {
  count: number;
  /** The first few receipt ids, or the locations of lines that have none. */
  examples: string[];
}

/** The requests of one actor for one action that would go from one decision to another, by one rule. */
export interface Change extends Group {
  actor: Name;
  action?: string;
  was: Decision;
  now: Decision;
  /** The reason for the first of these requests. */
  reason: string;
  rule?: string;
}

export interface ReplayReport {
  decided: number;
  unchanged: number;
  changes: Change[];
  undecided: (Group & { why: string })[];
  /** Actions that would pass the policy, and whose rate limit may still refuse them. */
  rate_limits_not_replayed: string[];
}

class Groups<Row extends object> {
  private readonly byKey = new Map<string, Row & Group>();

  add(key: string, row: Row, example: string): void {
    const group = this.byKey.get(key) ?? { ...row, count: 0, examples: [] as string[] };
    this.byKey.set(key, group);
    if (++group.count <= MAX_EXAMPLES) group.examples.push(example);
  }

  largestFirst(): (Row & Group)[] {
    return [...this.byKey.values()].sort((one, other) => other.count - one.count);
  }
}

async function claimedNames(chains: readonly ChainSource[]): Promise<Set<Name>> {
  const names = new Set<Name>();
  for (const chain of chains) {
    for await (const { text } of chain.lines()) {
      const receipt = text.includes('"claim_') ? parseReceipt(text) : undefined;
      if (receipt?.actor && receipt.step?.startsWith('claim_') && receipt.detail?.status === 'active')
        names.add(receipt.actor);
    }
  }
  return names;
}

function isComplete(receipt: Receipt): receipt is DecisionReceipt {
  const { actor, decision, method, path, at } = receipt;
  return [actor, decision, method, path].every((field) => typeof field === 'string') && !Number.isNaN(Date.parse(at));
}

/** A forwarded request has a receipt for each of its actions, one after the other in its chain. */
interface RecordedRequest {
  first: Receipt | undefined;
  /** A rule set that covers several of its actions counts once. */
  judged: Set<RuleSet>;
}

const SAME_FOR_EACH_ACTION = ['actor', 'service', 'method', 'path', 'body_sha256', 'policy'] as const;

/** An identical request that follows begins with the same action again. */
function isFurtherAction(receipt: Receipt, first: Receipt): boolean {
  const wasForwarded = first.decision === 'admit' || first.mode === 'shadow';
  const isAnotherAction = receipt.action !== first.action || receipt.operation !== first.operation;
  const isSameRequest = SAME_FOR_EACH_ACTION.every((field) => receipt[field] === first[field]);
  return receipt.event === 'decision' && wasForwarded && isSameRequest && isAnotherAction;
}

interface Entry {
  /** The receipt's id, or the location of a line that has none. */
  id: string;
  receipt: Receipt | undefined;
  at: number;
  request: RecordedRequest;
}

async function* entriesOf(chain: ChainSource): AsyncGenerator<Entry, undefined> {
  let at = -Infinity;
  let request: RecordedRequest | undefined;
  for await (const { text, location } of chain.lines()) {
    const receipt = parseReceipt(text);
    at = Date.parse(receipt?.at ?? '') || at;
    if (!receipt || !request?.first || !isFurtherAction(receipt, request.first))
      request = { first: receipt, judged: new Set() };
    yield { id: receipt ? receiptId(chain.chain, receipt.seq) : location, receipt, at, request };
  }
}

/** Replicas share their budgets, so their chains are merged. */
async function* inOrderOfTime(chains: readonly ChainSource[]): AsyncGenerator<Entry> {
  const heads: { rest: ReturnType<typeof entriesOf>; entry: Entry }[] = [];
  const advance = async (rest: ReturnType<typeof entriesOf>): Promise<void> => {
    const { value: entry } = await rest.next();
    if (entry) heads.splice(heads.findLastIndex((head) => head.entry.at >= entry.at) + 1, 0, { rest, entry });
  };
  for (const chain of chains) await advance(entriesOf(chain));
  for (let head = heads.pop(); head; head = heads.pop()) {
    yield head.entry;
    await advance(head.rest);
  }
}

/** The first time that a held request went to the agent. */
function isApprovedForwarding({ event, step, detail }: Receipt): boolean {
  return event === 'hold' && (step === 'pass_used' || (step === 'delivering' && detail?.attempt === 1));
}

/** Decides every recorded request again. Receipts are streamed, so memory grows only with the kinds of change. */
export async function replay(
  chains: readonly ChainSource[],
  { since = -Infinity, ...configs }: { candidate: Snapshot; current?: Snapshot; since?: number },
): Promise<ReplayReport> {
  const shared = { ...configs, claimed: await claimedNames(chains), budgets: new ReplayedBudgets() };
  const changes = new Groups<Omit<Change, keyof Group>>();
  const undecided = new Groups<{ why: string }>();
  const limited = new Set<string>();
  const counts = { decided: 0, unchanged: 0 };
  const hasBudgets = [...configs.candidate.ruleSets.values()].some(({ budget }) => budget);
  /** Holds that the candidate would not have made. What was approved of them must not count toward a budget. */
  const neverHeld = new Set<string | undefined>();
  for await (const { id, receipt, at, request } of inOrderOfTime(chains)) {
    const context = { ...shared, judged: request.judged };
    if (receipt && receipt.event !== 'decision') {
      if (isApprovedForwarding(receipt) && isComplete(receipt))
        noteApproved(context, receipt, !neverHeld.delete(receipt.hold));
      continue;
    }
    // Earlier requests are not reported, but they have used the budgets.
    const isReported = !receipt || at >= since;
    if (!isReported && !hasBudgets) continue;
    let replayed: OfflineDecision;
    try {
      if (!receipt || !isComplete(receipt)) throw new Undecidable('the line is not a whole receipt');
      replayed = await redecide(context, receipt);
    } catch (error) {
      const why = error instanceof Undecidable ? error.message : `the receipt cannot be read: ${messageOf(error)}`;
      if (isReported) undecided.add(why, { why }, id);
      continue;
    }
    const { actor, decision: was } = receipt;
    const { decision: now, action = receipt.action, reason, rule } = replayed;
    if (hasBudgets && was === 'hold' && now !== 'hold') neverHeld.add(receipt.hold);
    if (!isReported) continue;
    counts.decided += 1;
    if (now === was) counts.unchanged += 1;
    else changes.add(`${actor} ${action} ${was} ${now} ${rule}`, { actor, action, was, now, reason, rule }, id);
    if (action && now !== 'reject' && configs.candidate.intents.get(action)?.rateLimit) limited.add(action);
  }
  return {
    ...counts,
    changes: changes.largestFirst(),
    undecided: undecided.largestFirst(),
    rate_limits_not_replayed: [...limited],
  };
}
