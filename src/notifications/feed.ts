import { Mutex } from '../core/mutex.js';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import type { Collection, RecordReader } from '../store/records.js';
import type { ActivityEvent } from './activity-event.js';
import { fairShare } from './fair-share.js';

const MAX_KEPT = 500;
const KEPT_MILLISECONDS = 30 * 86_400_000;

const FEEDS: Collection<{ owner: Name; events: ActivityEvent[]; updatedAt: number }> = {
  kind: 'feed',
  id: ({ owner }) => owner,
  subject: ({ owner }) => owner,
  discardAt: ({ updatedAt }) => updatedAt + KEPT_MILLISECONDS,
};

/** Takes events oldest first. Of each request's outcomes only the latest stays, and then each actor's newest events. */
function trimmed(events: readonly ActivityEvent[]): ActivityEvent[] {
  const concluded = new Set<string>();
  const current = events.toReversed().filter(({ type, hold, receipt }) => {
    const request = type === 'acted' || type === 'failed' ? (hold ?? receipt) : undefined;
    if (request === undefined) return true;
    return !concluded.has(request) && Boolean(concluded.add(request));
  });
  return fairShare(current, MAX_KEPT).reverse();
}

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
    this.unsaved.set(owner, events.push(event) > 4 * MAX_KEPT ? trimmed(events) : events);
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
            const events = trimmed([...((await transaction.get(FEEDS, owner))?.events ?? []), ...added]);
            await transaction.put(FEEDS, { owner, events, updatedAt: Date.now() });
          });
        } catch (error) {
          this.unsaved.set(owner, trimmed([...added, ...(this.unsaved.get(owner) ?? [])]));
          throw error;
        }
      }
    });
  }
}
