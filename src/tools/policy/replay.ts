import type { Snapshot } from '../../config/snapshot.js';
import { messageOf } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import type { Decision } from '../../policy/verdict.js';
import { type Receipt, receiptId } from '../../receipts/receipt.js';
import type { ChainSource } from '../../receipts/segments.js';
import { parseReceipt } from '../../receipts/verify.js';
import type { OfflineDecision } from './offline.js';
import { type DecisionReceipt, redecide, Undecidable } from './redecide.js';

const MAX_EXAMPLES = 5;

interface Group {
  count: number;
  /** The first few receipt ids, or the locations of lines that have none. */
  examples: string[];
}

/** The requests of one actor for one action that would go from one decision to another. */
export interface Change extends Group {
  actor: Name;
  action?: string;
  was: Decision;
  now: Decision;
  /** The reason for the first of these requests. */
  reason: string;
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

/** Decides every recorded request again. Receipts are streamed, so memory grows only with the kinds of change. */
export async function replay(
  chains: readonly ChainSource[],
  { since = -Infinity, ...configs }: { candidate: Snapshot; current?: Snapshot; since?: number },
): Promise<ReplayReport> {
  const context = { ...configs, claimed: await claimedNames(chains) };
  const changes = new Groups<Omit<Change, keyof Group>>();
  const undecided = new Groups<{ why: string }>();
  const limited = new Set<string>();
  const counts = { decided: 0, unchanged: 0 };
  for (const chain of chains) {
    for await (const { text, location } of chain.lines()) {
      const receipt = parseReceipt(text);
      if (receipt && (receipt.event !== 'decision' || Date.parse(receipt.at) < since)) continue;
      const id = receipt ? receiptId(chain.chain, receipt.seq) : location;
      let replayed: OfflineDecision;
      try {
        if (!receipt || !isComplete(receipt)) throw new Undecidable('the line is not a whole receipt');
        replayed = await redecide(context, receipt);
      } catch (error) {
        const why = error instanceof Undecidable ? error.message : `the receipt cannot be read: ${messageOf(error)}`;
        undecided.add(why, { why }, id);
        continue;
      }
      const { actor, decision: was } = receipt;
      const { decision: now, action = receipt.action, reason } = replayed;
      counts.decided += 1;
      if (now === was) counts.unchanged += 1;
      else changes.add(`${actor} ${action} ${was} ${now}`, { actor, action, was, now, reason }, id);
      if (action && now !== 'reject' && configs.candidate.intents.get(action)?.rateLimit) limited.add(action);
    }
  }
  return {
    ...counts,
    changes: changes.largestFirst(),
    undecided: undecided.largestFirst(),
    rate_limits_not_replayed: [...limited],
  };
}
