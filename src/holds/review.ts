import { setImmediate as nextTurn } from 'node:timers/promises';
import { routeOf } from '../admission/routes.js';
import { shadowCoversClasses } from '../admission/shadow.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Snapshot } from '../config/snapshot.js';
import { BackgroundTask } from '../core/background-task.js';
import type { Name } from '../core/names.js';
import { orRefusal } from '../core/refusal.js';
import { mailboxOperation } from '../protocols/mailbox.js';
import { type Hold, type HoldReader, isPending, NEVER_DUE, PENDING_STATUSES } from '../store/hold.js';
import type { EvidenceReader } from '../store/records.js';
import { type HoldReevaluator, type Reevaluation, requestOfHold } from './reevaluator.js';
import { type HoldSteps, ifUnchanged } from './steps.js';

const PAGE_SIZE = 50;
const MAX_ACTORS_NAMED = 500;

/** Shadow mode releases no holds, apart from those of the requests that it does not cover. */
function isShadowed(snapshot: Snapshot, hold: Hold, { verdict }: Reevaluation): boolean {
  return (
    shadowCoversClasses(snapshot, verdict.classes) &&
    !mailboxOperation(routeOf(requestOfHold(snapshot, hold, undefined))?.entry)
  );
}

/** The changes that a new verdict makes to a hold, if any. */
export function changesFor(hold: Hold, { decision, verdict }: Reevaluation): Partial<Hold> | undefined {
  const status = ({ admit: 'released', hold: 'held', reject: 'rejected' } as const)[decision];
  if (hold.pass && status === 'released' && hold.status === 'held')
    return { ...verdict, status, dueAt: NEVER_DUE, expiresAt: Date.now() + hold.pass.lifetime };
  if (status !== hold.status) return { ...verdict, status, dueAt: Date.now() };
  const differs = Object.entries(verdict).some(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(hold[key as keyof Hold]),
  );
  return differs ? verdict : undefined;
}

/** Decides waiting holds again, oldest first, when evidence or the config has changed. */
export class HoldReview {
  readonly task: BackgroundTask;
  private actors: Set<Name> | 'all' = 'all';
  /** The config under which every hold was last classified from its stored request. */
  private classifiedUnder: Snapshot | undefined;

  constructor(
    private readonly store: HoldReader & Pick<EvidenceReader, 'revision'>,
    private readonly reevaluator: HoldReevaluator,
    private readonly steps: HoldSteps,
    private readonly config: LiveConfig,
    private readonly onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.reviewRequested(), onError);
  }

  /** Asks for a review of these actors' holds, or of all holds. */
  request(actors?: readonly Name[]): void {
    const named = actors && this.actors !== 'all' ? new Set([...this.actors, ...actors]) : undefined;
    this.actors = named && named.size <= MAX_ACTORS_NAMED ? named : 'all';
    this.task.request();
  }

  /** Reviews a new hold if the config or evidence changed between its verdict and its commit. */
  reviewIfStale(actor: Name, decidedUnder: Snapshot, revision: number): void {
    if (decidedUnder !== this.config.current) this.classifiedUnder = undefined;
    if (decidedUnder !== this.config.current || revision !== orRefusal(() => this.store.revision()))
      this.request([actor]);
  }

  /** Returns the hold as it is afterwards. */
  async reviewOne(seen: Hold, { reclassify = true, mayRelease = (): boolean => true } = {}): Promise<Hold> {
    const hold = await this.withoutLapsedApprovals(seen);
    if (!isPending(hold) || hold.delivering || Date.now() >= hold.expiresAt) return hold;
    // Rules read the stored request.
    const needsRequest = reclassify || this.config.current.ruleSets.size > 0;
    const request = needsRequest ? await this.store.heldRequest(hold.id) : undefined;
    const snapshot = this.config.current;
    const reevaluation = await this.reevaluator.assess(snapshot, hold, request);
    if (reevaluation.decision === 'admit' && (isShadowed(snapshot, hold, reevaluation) || !mayRelease())) return hold;
    const changes = changesFor(hold, reevaluation);
    // A released hold keeps the reason that its last delivery attempt gave it, unless its status changes.
    if (!changes || (hold.status === 'released' && !changes.status)) return hold;
    const changed = await this.steps.update(hold.id, ifUnchanged(hold, changes));
    if (changed) return changed;
    const newer = await this.store.hold(hold.id);
    return newer ? this.reviewOne(newer, { mayRelease }) : hold;
  }

  /** Decisions ignore such an approval already. This keeps it from counting again when a revocation is lifted. */
  private async withoutLapsedApprovals(hold: Hold): Promise<Hold> {
    const lapsed = isPending(hold) ? await this.reevaluator.lapsedApprovals(this.config.current, hold) : [];
    if (lapsed.length === 0) return hold;
    const changed = await this.steps.update(hold.id, (current) => {
      const approvals = current.approvals.filter(
        ({ by, at }) => !lapsed.some((gone) => gone.by.key === by.key && gone.at === at),
      );
      return isPending(current) && approvals.length < current.approvals.length ? { approvals } : undefined;
    });
    return changed ?? (await this.store.hold(hold.id)) ?? hold;
  }

  private async reviewRequested(): Promise<void> {
    const snapshot = this.config.current;
    const reclassify = snapshot !== this.classifiedUnder;
    const actors = reclassify || this.actors === 'all' ? undefined : [...this.actors];
    this.actors = new Set();
    let page: Hold[] = [];
    let failure: unknown;
    const stillHeld = new Set<Name>();
    do {
      page = await this.store.holds({ statuses: PENDING_STATUSES, actors, after: page.at(-1)?.id, limit: PAGE_SIZE });
      for (const hold of page) {
        const { name } = hold.actor;
        // An older hold may have missed evidence that came mid-review. The next review releases both, in order.
        const mayRelease = (): boolean => !stillHeld.has(name) || (this.actors !== 'all' && !this.actors.has(name));
        try {
          if ((await this.reviewOne(hold, { reclassify, mayRelease })).status === 'held') stillHeld.add(name);
        } catch (error) {
          // A hold that cannot be decided now must not keep the others waiting. The periodic review comes back to it.
          failure = error;
        }
      }
      await nextTurn();
    } while (page.length === PAGE_SIZE && !this.task.isStopped);
    if (failure === undefined) this.classifiedUnder = snapshot;
    else this.onError(failure);
  }
}
