import { LRUCache } from 'lru-cache';
import type { LiveConfig } from '../config/live-config.js';
import { ownerOf, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import { shortened } from '../core/text.js';
import type { WithheldTool } from '../evidence/tools/view.js';
import { isGuardedClass, resolveTier, TIERS } from '../policy/autonomy.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Hold } from '../store/hold.js';
import type { Transaction } from '../store/commit.js';
import type { Feed } from './feed.js';
import { type Digest, digestOf, type ActivityEvent, mergeDigests } from './activity-event.js';
import { enqueue, notifyAddress } from './outbox.js';

const TYPES = { admit: 'acted', hold: 'held', reject: 'refused' } as const;
const MAX_CALLER_TEXT = 200;
/** Approvers hear of a delivery that is still being tried once this many attempts have failed. */
const ATTEMPTS_BEFORE_NOTICE = 3;

function requestLine({
  service,
  method,
  path,
}: Pick<ReceiptFields, 'service' | 'method' | 'path'>): string | undefined {
  if (path === undefined) return undefined;
  return `${method} ${service === undefined ? '' : `/services/${service}`}${shortened(path, MAX_CALLER_TEXT)}`;
}

/** The strictest class is shown, so that a sender cannot disguise a payment by declaring a harmless class. */
function strictestClass({ settings }: Snapshot, classes: readonly string[]): string | null {
  const strictness = (name: string): number =>
    isGuardedClass(name) ? TIERS.length : TIERS.indexOf(resolveTier(settings.classes, { overrides: [] }, name).tier);
  return classes.toSorted((one, other) => strictness(other) - strictness(one))[0] ?? null;
}

function eventOfHold(snapshot: Snapshot, hold: Hold, type: ActivityEvent['type']): ActivityEvent {
  const { id, actor, action, classes, reason, pass, shown } = hold;
  return {
    type,
    at: isoTime(type === 'held' ? hold.createdAt : Date.now()),
    actor: actor.name,
    action,
    class: strictestClass(snapshot, classes),
    request: requestLine(hold),
    call: pass?.operation && shortened(pass.operation, MAX_CALLER_TEXT),
    hold: id,
    ...(type === 'held' && { needs: hold.needs, approvals_needed: hold.approvalsNeeded }),
    rule: hold.rules?.[0],
    reason,
    shown,
  };
}

/** What a change means to those who expect a released hold to arrive. */
function deliveryNews(before: Hold, after: Hold): 'failed' | 'retrying' | 'arrived' | undefined {
  if (before.status === 'held') return undefined;
  if (after.status === before.status)
    return before.delivering && !after.delivering && after.attempts === ATTEMPTS_BEFORE_NOTICE ? 'retrying' : undefined;
  if (after.status === 'held') return 'retrying';
  const wasHeldAgain = after.steps?.some(({ step }, index) => index > 0 && step === 'held') ?? false;
  if (after.status === 'delivered')
    return wasHeldAgain || after.attempts > ATTEMPTS_BEFORE_NOTICE ? 'arrived' : undefined;
  // The pass for a follow-up may well go unused.
  return after.status === 'expired' && after.follows ? undefined : 'failed';
}

/** Routes events. Those with a tier or shown values go to the owner's feed, reports to the owner, and holds to operators too. */
export class Notifier {
  private readonly unsaved = new Map<Name, Digest>();
  /** The newest `acted` events by receipt, from their admission until their request is sent on. */
  private readonly allowed = new LRUCache<string, { owner: Name; event: ActivityEvent }>({ max: 2048 });

  constructor(
    private readonly config: LiveConfig,
    private readonly committer: Committer,
    private readonly feed: Feed,
  ) {}

  /** Runs for each receipt that is written, so it only updates memory. */
  noteReceipt(fields: ReceiptFields, receipt: string): void {
    const { tier, actor, action, decision, step, hold, needs, mode, rule, reason, shown } = fields;
    if (!(tier ?? shown) || !actor || !action || !decision) return;
    if (step === 'repeated' || Number(fields.detail?.attempt) > 1) return;
    const snapshot = this.config.current;
    const owner = ownerOf(snapshot, actor);
    if (!owner) return;
    // In shadow mode the agent has acted, whatever would have been decided.
    const type = mode === 'shadow' ? 'acted' : TYPES[decision];
    const request = requestLine(fields);
    const event: ActivityEvent = {
      type,
      at: isoTime(Date.now()),
      actor,
      action,
      class: fields.class ?? null,
      tier,
      mode,
      request,
      hold,
      needs,
      rule,
      reason,
      shown,
      receipt,
    };
    this.record(owner, event);
    if (type === 'acted' && !hold) this.allowed.set(receipt, { owner, event });
  }

  /** If an owner was told that the request with this receipt was allowed: a function that tells them it then failed. */
  failureReporter(receipt: string | undefined): ((reason: string) => void) | undefined {
    const allowed = receipt !== undefined && this.allowed.size > 0 ? this.allowed.get(receipt) : undefined;
    if (!allowed || receipt === undefined) return undefined;
    this.allowed.delete(receipt);
    return (reason) => {
      this.record(allowed.owner, { ...allowed.event, type: 'failed', at: isoTime(Date.now()), reason });
    };
  }

  /** Runs in the transaction that stores the hold, so that a crash cannot lose its notification. */
  async announceHold(transaction: Transaction, hold: Hold): Promise<void> {
    const snapshot = this.config.current;
    const digest = digestOf(eventOfHold(snapshot, hold, 'held'));
    for (const recipient of new Set([...snapshot.config.operators.keys(), ownerOf(snapshot, hold.actor.name)])) {
      if (recipient && notifyAddress(snapshot, recipient)) await enqueue(transaction, recipient, digest);
    }
  }

  /** Tells those who approved a hold that it did not arrive. It runs in the transaction that stores the change. */
  async followDelivery(context: ChangeContext, before: Hold, after: Hold, by: Name | undefined): Promise<void> {
    const news = deliveryNews(before, after);
    if (!news) return;
    const snapshot = this.config.current;
    const event = eventOfHold(snapshot, after, news === 'arrived' ? 'acted' : 'failed');
    if (news === 'retrying') event.retrying = true;
    const owner = ownerOf(snapshot, after.actor.name);
    for (const approver of new Set(after.approvals.map((approval) => approval.by.name))) {
      const maySee = approver === owner || snapshot.config.operators.has(approver);
      if (maySee && approver !== by && notifyAddress(snapshot, approver))
        await enqueue(context.transaction, approver, digestOf(event));
    }
    context.afterCommit(() => {
      if (owner) this.feed.add(owner, event);
    });
  }

  /** Runs in the transaction that withholds the tool. Only operators can accept one, so only they are told. */
  async announceTool(transaction: Transaction, { route, name, pinned, at }: WithheldTool): Promise<void> {
    const snapshot = this.config.current;
    const digest = digestOf({
      type: 'withheld',
      at: isoTime(at),
      actor: snapshot.config.name,
      action: 'tools/list',
      class: null,
      request: requestLine({ method: 'POST', path: route }),
      call: shortened(`tools/call:${name}`, MAX_CALLER_TEXT),
      reason: `The tool ${pinned ? 'has changed' : 'is new'}. Read the difference in the console, or with cortexgate tools list.`,
    });
    for (const operator of snapshot.config.operators.keys()) {
      if (notifyAddress(snapshot, operator)) await enqueue(transaction, operator, digest);
    }
  }

  /** Stores the buffered reports and feed events. */
  async save(): Promise<void> {
    for (const [owner, digest] of [...this.unsaved]) {
      this.unsaved.delete(owner);
      try {
        await this.committer.change(({ transaction }) => enqueue(transaction, owner, digest));
      } catch (error) {
        this.report(owner, digest);
        throw error;
      }
    }
    await this.feed.save();
  }

  private record(owner: Name, event: ActivityEvent): void {
    this.feed.add(owner, event);
    const isReported = event.tier === 'act_and_report' && (event.type === 'acted' || event.type === 'failed');
    if (isReported && notifyAddress(this.config.current, owner)) this.report(owner, digestOf(event));
  }

  private report(owner: Name, digest: Digest): void {
    this.unsaved.set(owner, mergeDigests(this.unsaved.get(owner), digest));
  }
}
