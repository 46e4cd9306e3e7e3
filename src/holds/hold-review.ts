import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Reconsideration, Reconsidered } from '../admission/reconsider.js';
import { isShadowed } from '../admission/shadow.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Snapshot } from '../config/snapshot.js';
import { BackgroundTask } from '../core/background-task.js';
import type { Name } from '../core/names.js';
import { orRefusal } from '../core/refusal.js';
import { type Hold, isPending, PENDING_STATUSES } from '../store/hold.js';
import type { Store } from '../store/store.js';
import { type HoldSteps, ifStill } from './hold-steps.js';

const PAGE = 50;
const NEVER = Number.MAX_SAFE_INTEGER;
const MOST_ACTORS_NAMED = 500;

/** The changes that a new verdict makes to a hold, if any. */
export function changesFor(hold: Hold, { decision, standing }: Reconsidered): Partial<Hold> | undefined {
  const status = ({ admit: 'released', hold: 'held', reject: 'rejected' } as const)[decision];
  // A pass is never due, so the delivery loop never finds it.
  if (hold.pass && status === 'released' && hold.status === 'held')
    return { ...standing, status, dueAt: NEVER, expiresAt: Date.now() + hold.pass.lifetime };
  if (status !== hold.status) return { ...standing, status, dueAt: Date.now() };
  const differs = Object.entries(standing).some(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(hold[key as keyof Hold]),
  );
  return differs ? standing : undefined;
}

/** Decides waiting holds again, oldest first, when evidence or the config has changed. */
export class HoldReview {
  readonly task: BackgroundTask;
  private actors: Set<Name> | 'all' = 'all';
  /** The config under which every hold was last classified from its stored request. */
  private classifiedUnder: Snapshot | undefined;

  constructor(
    private readonly store: Store,
    private readonly reconsideration: Reconsideration,
    private readonly steps: HoldSteps,
    private readonly config: LiveConfig,
    private readonly onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.reviewRequested(), onError);
  }

  /** Of the holds of these actors, or of all. */
  request(actors?: readonly Name[]): void {
    const named = actors && this.actors !== 'all' ? new Set([...this.actors, ...actors]) : undefined;
    this.actors = named && named.size <= MOST_ACTORS_NAMED ? named : 'all';
    this.task.request();
  }

  /** For a new hold: a review that ran between its verdict and its arrival in the store has missed it. */
  catchUp(actor: Name, judgedUnder: Snapshot, judgedAt: number | undefined): void {
    if (judgedUnder !== this.config.current) this.classifiedUnder = undefined;
    if (judgedUnder !== this.config.current || judgedAt !== orRefusal(() => this.store.revision()))
      this.request([actor]);
  }

  /** Gives the hold as it then is. */
  async reviewOne(seen: Hold, { reclassify = true } = {}): Promise<Hold> {
    const hold = await this.withoutLapsedApprovals(seen);
    if (!isPending(hold) || hold.delivering || Date.now() >= hold.expiresAt) return hold;
    const request = reclassify ? await this.store.heldRequest(hold.id) : undefined;
    const snapshot = this.config.current;
    const reconsidered = await this.reconsideration.ofHold(snapshot, hold, request);
    if (reconsidered.decision === 'admit' && isShadowed(snapshot, reconsidered.standing.classes)) return hold;
    const changes = changesFor(hold, reconsidered);
    // A released hold that waits for its next attempt is only taken back here; the rest is for its delivery to say.
    if (!changes || (hold.status === 'released' && !changes.status)) return hold;
    const changed = await this.steps.change(hold.id, ifStill(hold, changes));
    if (changed) return changed;
    const newer = await this.store.hold(hold.id);
    return newer ? this.reviewOne(newer) : hold;
  }

  /** Decisions ignore such an approval already. This keeps it from counting again when a revocation is lifted. */
  private async withoutLapsedApprovals(hold: Hold): Promise<Hold> {
    const lapsed = isPending(hold) ? await this.reconsideration.lapsedApprovals(this.config.current, hold) : [];
    if (lapsed.length === 0) return hold;
    const changed = await this.steps.change(hold.id, (current) => {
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
    do {
      page = await this.store.holds({ statuses: PENDING_STATUSES, actors, after: page.at(-1)?.id, limit: PAGE });
      // One hold that cannot be decided now must not keep the others waiting. The periodic review comes back to it.
      for (const hold of page) await this.reviewOne(hold, { reclassify }).catch((error: unknown) => (failure = error));
      await nextTurn();
    } while (page.length === PAGE && !this.task.isStopped);
    if (failure === undefined) this.classifiedUnder = snapshot;
    else this.onError(failure);
  }
}
