import { z } from 'zod';
import * as value from '../../../config/values.js';
import { isoTime } from '../../../core/quantities.js';
import type { Decision } from '../../../policy/verdict.js';
import type { ListedReceipt } from '../../../receipts/listed.js';
import { ReceiptSearch } from '../../../receipts/search/search.js';
import { ok } from '../../endpoint.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { filterFor, type SearchParts, searchQuery } from './receipts.js';

const BUCKETS = 60;
const MAX_WINDOW_SECONDS = 30 * 86_400;

const activityQuery = searchQuery.extend({
  event: searchQuery.shape.event.unwrap().default('decision'),
  admin: value.flag.default(false),
  window: value.duration.pipe(z.number().min(BUCKETS).max(MAX_WINDOW_SECONDS)).default(3600),
});

export interface ActivityView {
  /** One page of the matches. */
  decisions: Omit<ListedReceipt, 'prev' | 'key' | 'sig' | 'evidence'>[];
  next?: string;
  /** All matches in the period. */
  total: number;
  /** The decisions among them, oldest first. The period begins with the first bucket. */
  series: ({ at: string } & Record<Decision, number>)[];
  bucket_seconds: number;
  /** Where the period ends. Giving it as `until` repeats this search without what came later. */
  until: string;
}

/** In milliseconds. A window's buckets end on round times, so that they stay the same from one poll to the next. */
function bucketsOf(
  { since, until, window }: z.output<typeof activityQuery>,
  oldest: number,
): { start: number; width: number; count: number } {
  const end = until ?? Date.now() + 1;
  if (since !== undefined) {
    const start = Math.floor(oldest < end ? Math.max(since, oldest) : since);
    const width = Math.max(1, Math.ceil((end - start) / BUCKETS / 1000)) * 1000;
    return { start, width, count: Math.max(1, Math.ceil((end - start) / width)) };
  }
  const width = Math.round(window / BUCKETS) * 1000;
  return { start: (until ?? Math.ceil(end / width) * width) - BUCKETS * width, width, count: BUCKETS };
}

/** A search of the receipts, with its decisions counted over time. Without `since`, it covers the last `window`. */
export const ACTIVITY_ENDPOINT: AdminEndpoint<SearchParts> = {
  methods: ['GET'],
  path: '/admin/activity',
  query: activityQuery,
  ownersToo: true,
  async handle(request, parts) {
    const query = request.query(activityQuery);
    const asked = await filterFor(request, parts, query);
    const search = await ReceiptSearch.begin(parts.receiptIndex);
    const until = isoTime(query.until ?? Date.now() + 1);
    const { start, width, count } = bucketsOf(query, search.oldest);
    const filter = { ...asked, since: start };
    const series = Array.from({ length: count }, (_, index) => ({
      at: isoTime(start + index * width),
      admit: 0,
      hold: 0,
      reject: 0,
    }));
    let total = 0;
    await search.forEach(filter, ({ at, event, decision }) => {
      total += 1;
      // Another replica's clock may be ahead of this one's.
      const counts = series[Math.min(count - 1, Math.floor((at - start) / width))];
      if (counts && event === 'decision' && (decision === 'admit' || decision === 'hold' || decision === 'reject'))
        counts[decision] += 1;
    });
    const { receipts, next } = await search.page(filter, query);
    const omitted = { prev: undefined, key: undefined, sig: undefined, evidence: undefined };
    const decisions = receipts.map((receipt) => ({ ...receipt, ...omitted }));
    return ok({ decisions, next, total, series, bucket_seconds: width / 1000, until } satisfies ActivityView);
  },
};
