import { Mutex } from '../core/mutex.js';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import type { Collection, RecordReader } from '../store/records.js';
import type { ActivityEvent } from './activity-event.js';

const MAX_KEPT = 500;
const KEPT_MILLISECONDS = 30 * 86_400_000;

const FEEDS: Collection<{ owner: Name; events: ActivityEvent[]; updatedAt: number }> = {
  kind: 'feed',
  id: ({ owner }) => owner,
  subject: ({ owner }) => owner,
  discardAt: ({ updatedAt }) => updatedAt + KEPT_MILLISECONDS,
};

/** The recent activity of each owner's agents. Events are buffered and saved together, so no request waits for them. */
export class Feed {
  private readonly unsaved = new Map<Name, ActivityEvent[]>();
  private readonly saving = new Mutex();

  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {}

  add(owner: Name, event: ActivityEvent): void {
    const events = this.unsaved.get(owner) ?? [];
    if (events.push(event) > 2 * MAX_KEPT) events.splice(0, MAX_KEPT);
    this.unsaved.set(owner, events);
  }

  /** Newest first. */
  async read(owner: Name): Promise<ActivityEvent[]> {
    await this.save();
    return ((await this.store.get(FEEDS, owner))?.events ?? []).toReversed();
  }

  save(): Promise<void> {
    return this.saving.run(async () => {
      for (const [owner, added] of [...this.unsaved]) {
        this.unsaved.delete(owner);
        try {
          await this.committer.change(async ({ transaction }) => {
            const events = [...((await transaction.get(FEEDS, owner))?.events ?? []), ...added].slice(-MAX_KEPT);
            await transaction.put(FEEDS, { owner, events, updatedAt: Date.now() });
          });
        } catch (error) {
          this.unsaved.set(owner, [...added, ...(this.unsaved.get(owner) ?? [])].slice(-MAX_KEPT));
          throw error;
        }
      }
    });
  }
}
