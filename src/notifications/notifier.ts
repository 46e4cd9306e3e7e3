import type { LiveConfig } from '../config/live-config.js';
import { ownerOf, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import { shortened } from '../core/text.js';
import type { WithheldTool } from '../evidence/tools/view.js';
import { isGuardedClass, resolveTier, TIERS } from '../policy/autonomy.js';
import type { Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Hold } from '../store/hold.js';
import type { Transaction } from '../store/commit.js';
import type { Feed } from './feed.js';
import { type Digest, digestOf, type ActivityEvent, mergeDigests } from './activity-event.js';
import { enqueue, notifyAddress } from './outbox.js';

const TYPES = { admit: 'acted', hold: 'held', reject: 'refused' } as const;
const MAX_CALLER_TEXT = 200;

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

/** Routes events. Those with a tier or shown values go to the owner's feed, reports to the owner, and holds to operators too. */
export class Notifier {
  private readonly unsaved = new Map<Name, Digest>();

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
    this.feed.add(owner, event);
    if (type === 'acted' && tier === 'act_and_report' && notifyAddress(snapshot, owner))
      this.report(owner, digestOf(event));
  }

  /** Runs in the transaction that stores the hold, so that a crash cannot lose its notification. */
  async announceHold(transaction: Transaction, hold: Hold): Promise<void> {
    const snapshot = this.config.current;
    const { id, actor, action, classes, needs, reason, pass, createdAt } = hold;
    const request = requestLine(hold);
    const digest = digestOf({
      type: 'held',
      at: isoTime(createdAt),
      actor: actor.name,
      action,
      class: strictestClass(snapshot, classes),
      request,
      call: pass?.operation && shortened(pass.operation, MAX_CALLER_TEXT),
      hold: id,
      needs,
      rule: hold.rules?.[0],
      reason,
      shown: hold.shown,
    });
    for (const recipient of new Set([...snapshot.config.operators.keys(), ownerOf(snapshot, actor.name)])) {
      if (recipient && notifyAddress(snapshot, recipient)) await enqueue(transaction, recipient, digest);
    }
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

  private report(owner: Name, digest: Digest): void {
    this.unsaved.set(owner, mergeDigests(this.unsaved.get(owner), digest));
  }
}
