import { z } from 'zod';
import * as value from '../../../config/values.js';
import { isoTime } from '../../../core/quantities.js';
import { ok } from '../../endpoint.js';
import type { Decision } from '../../../policy/verdict.js';
import { type Receipt, receiptId } from '../../../receipts/receipt.js';
import { newestReceipts } from '../../../receipts/recent.js';
import { type AdminEndpoint, pageQuery } from './admin-endpoint.js';
import { maySee } from '../roles.js';
import type { Committer } from '../../../receipts/committer.js';

export interface ActivityParts {
  committer: Committer;
}

const MAX_RECEIPTS_READ = 20_000;
const BUCKETS = 60;

const activityQuery = z.object({
  limit: pageQuery.limit,
  actor: z.string().trim().toLowerCase().default(''),
  action: z.string().trim().toLowerCase().default(''),
  decision: value.oneOf(['admit', 'hold', 'reject']).optional(),
  window: value.duration
    .pipe(
      z
        .number()
        .min(BUCKETS)
        .max(30 * 86_400),
    )
    .default(3600),
  admin: value.flag.default(false),
});

export interface ActivityView {
  /** Newest first. */
  decisions: (Omit<Receipt, 'prev' | 'key' | 'sig' | 'evidence'> & { id: string })[];
  /** Oldest first; the last bucket holds the present. */
  series: ({ at: string } & Record<Decision, number>)[];
  bucket_seconds: number;
  /** Set where the window has more receipts than are read: nothing before this moment is counted. */
  counted_since?: string;
}

/** The recent decisions of this instance, from its receipts. `actor` and `action` match any part of a name. */
export const ACTIVITY_ENDPOINT: AdminEndpoint<ActivityParts> = {
  methods: ['GET'],
  path: '/admin/activity',
  query: activityQuery,
  ownersToo: true,
  async handle(request, { committer: { chain } }) {
    const query = request.query(activityQuery);
    const width = Math.round(query.window / BUCKETS) * 1000;
    const start = (Math.floor(Date.now() / width) + 1 - BUCKETS) * width;
    const series = Array.from({ length: BUCKETS }, (_, index) => ({
      at: isoTime(start + index * width),
      admit: 0,
      hold: 0,
      reject: 0,
    }));
    const view: ActivityView = { decisions: [], series, bucket_seconds: width / 1000 };
    const isWanted = ({ event, actor, action = '', decision, path = '' }: Receipt): boolean =>
      event === 'decision' &&
      actor !== undefined &&
      maySee(request, actor) &&
      actor.includes(query.actor) &&
      action.includes(query.action) &&
      (query.decision ?? decision) === decision &&
      (query.admin ||
        !(
          path.startsWith('/admin/') &&
          decision === 'admit' &&
          (request.snapshot.intents.get(action)?.servedBy ?? 'admin') === 'admin'
        ));

    let read = 0;
    for await (const receipt of newestReceipts(chain.folder, chain.id)) {
      const bucket = Math.floor((Date.parse(receipt.at) - start) / width);
      if (bucket < 0) break;
      if (++read > MAX_RECEIPTS_READ) {
        view.counted_since = receipt.at;
        break;
      }
      if (!receipt.decision || !isWanted(receipt)) continue;
      const counts = series[bucket];
      if (counts) counts[receipt.decision] += 1;
      const omitted = { prev: undefined, key: undefined, sig: undefined, evidence: undefined };
      if (view.decisions.length < query.limit)
        view.decisions.push({ id: receiptId(chain.id, receipt.seq), ...receipt, ...omitted });
    }
    return ok(view);
  },
};
