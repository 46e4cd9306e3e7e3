import { setImmediate as nextTurn } from 'node:timers/promises';
import { routeOf } from '../admission/routes.js';
import { shadowCoversClasses } from '../admission/shadow.js';
import { affectedActors } from '../config/affected-actors.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Snapshot } from '../config/snapshot.js';
import { BackgroundTask } from '../core/background-task.js';
import type { Name } from '../core/names.js';
import { orRefusal } from '../core/refusal.js';
import { mailboxOperation } from '../protocols/mailbox.js';
import { type HeldRequest, type Hold, type HoldReader, isPending, NEVER_DUE, PENDING_STATUSES } from '../store/hold.js';
import type { EvidenceReader } from '../store/records.js';
import { type HoldReevaluator, type Reevaluation, requestOfHold } from './reevaluator.js';
import { type HoldSteps, ifUnchanged } from './steps.js';

const PAGE_SIZE = 50;
const SWEEP_SIZE = 250;
const MAX_ACTORS_NAMED = 500;

/** Shadow mode releases no holds, apart from those of the requests that it does not cover. */
function isShadowed(snapshot: Snapshot, hold: Hold, request: HeldRequest, { verdict }: Reevaluation): boolean {
  return (
    shadowCoversClasses(snapshot, verdict.classes) &&
    !mailboxOperation(routeOf(requestOfHold(snapshot, hold, request))?.entry)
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

/** A walk through all pending holds, oldest first. */
interface Walk {
  after?: string;
  /** The actors of whom it has left a hold waiting. */
  stillHeld: Set<Name>;
}

/**
 * Decides waiting holds again when evidence or the config has changed: only those that the change can affect, and each
 * actor's oldest first. Actors that are asked for by name never wait for a review of all holds.
 */
export class HoldReview {
  readonly task: BackgroundTask;
  private readonly named = new Set<Name>();
  /** At the start, because the config may have changed while the gateway was down. */
  private wantsAll = true;
  private wantsSweep = false;
  private sweptUpTo: string | undefined;
  /** The actors with a hold that could not be decided. `catchUp` comes back to them. */
  private readonly undecided = new Set<Name>();
  private reviewedUnder: Snapshot;

  constructor(
    private readonly store: HoldReader & Pick<EvidenceReader, 'revision'>,
    private readonly reevaluator: HoldReevaluator,
    private readonly steps: HoldSteps,
    private readonly config: LiveConfig,
    private readonly onError: (error: unknown) => void,
  ) {
    this.reviewedUnder = config.current;
    this.task = new BackgroundTask(
      () => this.reviewRequested(),
      (error) => {
        // What was asked for may not have been done.
        this.wantsAll = true;
        onError(error);
      },
    );
  }

  /** Asks for a review of these actors' holds, or of all holds. */
  request(actors?: readonly Name[]): void {
    if (actors && this.named.size + actors.length <= MAX_ACTORS_NAMED) for (const name of actors) this.named.add(name);
    else this.wantsAll = true;
    this.task.request();
  }

  /** Asks for a review of what a reload has affected, and of the holds that could not be decided before. */
  catchUp(): void {
    this.request([...this.undecided]);
    this.undecided.clear();
  }

  /**
   * Also asks for the next few hundred holds in turn. That finds what no event announces: evidence that has expired, a
   * key that a hub has dropped, a rule that reads the time.
   */
  sweep(): void {
    this.wantsSweep = true;
    this.catchUp();
  }

  /** Reviews a new hold if the config or evidence changed between its verdict and its commit. */
  reviewIfStale(actor: Name, decidedUnder: Snapshot, revision: number): void {
    if (decidedUnder !== this.config.current || revision !== orRefusal(() => this.store.revision()))
      this.request([actor]);
  }

  /** Returns the hold as it is afterwards. */
  async reviewOne(seen: Hold, { mayRelease = (): boolean => true } = {}): Promise<Hold> {
    const hold = await this.withoutLapsedApprovals(seen);
    if (!isPending(hold) || hold.delivering || Date.now() >= hold.expiresAt) return hold;
    const request = await this.store.heldRequest(hold.id);
    // The request is deleted when its hold ends.
    if (!request) return (await this.store.hold(hold.id)) ?? hold;
    const snapshot = this.config.current;
    const reevaluation = await this.reevaluator.assess(snapshot, hold, request);
    if (reevaluation.decision === 'admit' && (isShadowed(snapshot, hold, request, reevaluation) || !mayRelease()))
      return hold;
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
    await this.reviewUrgent();
    if (this.wantsAll) {
      this.wantsAll = this.wantsSweep = false;
      const walk: Walk = { stillHeld: new Set() };
      while (await this.reviewPage(walk)) await this.reviewUrgent();
    } else if (this.wantsSweep) {
      this.wantsSweep = false;
      await this.sweepOn();
    }
  }

  /** Reviews the holds of the actors that were named, or that a reload has affected. */
  private async reviewUrgent(): Promise<void> {
    const [before, after] = [this.reviewedUnder, this.config.current];
    if (before !== after) {
      this.reviewedUnder = after;
      this.request(await affectedActors(before.config, after.config));
    }
    const [actors, walk] = [[...this.named], { stillHeld: new Set<Name>() }];
    this.named.clear();
    for (let more = actors.length > 0; more;) more = await this.reviewPage(walk, actors);
  }

  /** A sweep starts anywhere, so it releases nothing itself: it names the actor, whose holds are then released in order. */
  private async sweepOn(): Promise<void> {
    const page = await this.store.holds({ statuses: PENDING_STATUSES, after: this.sweptUpTo, limit: SWEEP_SIZE });
    this.sweptUpTo = page.length === SWEEP_SIZE ? page.at(-1)?.id : undefined;
    for (const hold of page) {
      if (this.task.isStopped) return;
      await this.tryToReview(hold, () => {
        if (hold.status === 'held') this.request([hold.actor.name]);
        return false;
      });
      await nextTurn();
    }
  }

  /** Returns whether there are more holds to review. */
  private async reviewPage(walk: Walk, actors?: readonly Name[]): Promise<boolean> {
    const page = await this.store.holds({ statuses: PENDING_STATUSES, actors, after: walk.after, limit: PAGE_SIZE });
    walk.after = page.at(-1)?.id;
    for (const hold of page) {
      const { name } = hold.actor;
      // An older hold may have missed a change that came mid-review. The next review releases both, in order.
      const isDue = (): boolean => this.wantsAll || this.named.has(name) || this.reviewedUnder !== this.config.current;
      const mayRelease = (): boolean => {
        const waits = walk.stillHeld.has(name) && isDue();
        if (waits) this.request([name]);
        return !waits;
      };
      if ((await this.tryToReview(hold, mayRelease)).status === 'held') walk.stillHeld.add(name);
    }
    await nextTurn();
    return page.length === PAGE_SIZE && !this.task.isStopped;
  }

  /** A hold that cannot be decided now must not keep the others waiting. */
  private async tryToReview(hold: Hold, mayRelease: () => boolean): Promise<Hold> {
    try {
      return await this.reviewOne(hold, { mayRelease });
    } catch (error) {
      if (this.undecided.size === 0) this.onError(error);
      this.undecided.add(hold.actor.name);
      return hold;
    }
  }
}
