import type { ServerResponse } from 'node:http';
import type { RequestSoFar } from '../admission/request.js';
import { Mutex } from '../core/mutex.js';
import { onClose } from '../http/on-close.js';
import { reservedBy } from '../protocols/route-table.js';
import type { Committer } from '../receipts/committer.js';
import type { Collection, RecordReader } from '../store/records.js';
import { callerOf, shapeOf } from './shapes.js';
import { mergeSummaries, NO_TRAFFIC, type TrafficSummary } from './summary.js';

const MAX_UNMERGED = 2000;
const KEPT_MILLISECONDS = 30 * 86_400_000;
/** The agent has no such path or method, so a policy needs no route for it. */
const NOT_SERVED = [404, 405, 501];

const TRAFFIC: Collection<{ summary: TrafficSummary; updatedAt: number }> = {
  kind: 'traffic',
  id: () => '',
  subject: () => '',
  discardAt: ({ updatedAt }) => updatedAt + KEPT_MILLISECONDS,
};

const empty = (): TrafficSummary => ({ shapes: [], callers: [], left_out: 0 });

/** Counts the kinds of request that shadow mode forwards to the agent. They are saved together, so no request waits. */
export class TrafficRecorder {
  private unsaved = empty();
  private readonly saving = new Mutex();

  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {}

  note(request: RequestSoFar, response: ServerResponse): void {
    const shape = shapeOf(request);
    const caller = callerOf(request, shape);
    const needsRoute = !reservedBy(request.target.segments);
    onClose(response, () => {
      if (NOT_SERVED.includes(response.statusCode)) return;
      const { shapes, callers } = this.unsaved;
      if (needsRoute) shapes.push(shape);
      if (caller) callers.push(caller);
      if (Math.max(shapes.length, callers.length) >= MAX_UNMERGED)
        this.unsaved = mergeSummaries(this.unsaved, NO_TRAFFIC);
    });
  }

  /** What every replica has saved, and all that this one has seen. */
  async read(): Promise<TrafficSummary> {
    await this.save();
    return (await this.store.get(TRAFFIC, ''))?.summary ?? NO_TRAFFIC;
  }

  save(): Promise<void> {
    return this.saving.run(async () => {
      const added = this.unsaved;
      if (added.shapes.length + added.callers.length === 0) return;
      this.unsaved = empty();
      try {
        await this.committer.change(async ({ transaction }) => {
          const summary = mergeSummaries((await transaction.get(TRAFFIC, ''))?.summary ?? NO_TRAFFIC, added);
          await transaction.put(TRAFFIC, { summary, updatedAt: Date.now() });
        });
      } catch (error) {
        this.unsaved = mergeSummaries(added, this.unsaved);
        throw error;
      }
    });
  }
}
