import { z } from 'zod';
import * as value from '../../../config/values.js';
import { parsePastInstant } from '../../../core/quantities.js';
import { badRequest } from '../../../core/refusal.js';
import type { ListedReceipt } from '../../../receipts/listed.js';
import type { OwnersAtUpgrade } from '../../../receipts/owners-at-upgrade.js';
import { EVENTS } from '../../../receipts/receipt.js';
import type { ReceiptFilter } from '../../../receipts/search/filter.js';
import type { ReceiptIndex } from '../../../receipts/search/receipt-index.js';
import { parsePosition, ReceiptSearch } from '../../../receipts/search/search.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { isOperator } from '../roles.js';
import { type AdminEndpoint, pageQuery } from './admin-endpoint.js';

export interface SearchParts {
  receiptIndex: ReceiptIndex;
  ownersAtUpgrade: OwnersAtUpgrade;
}

const text = z.string().trim().max(1000).optional();
const time = z.string().transform(value.parsedBy(parsePastInstant)).optional();
const position = z.string().transform(parsePosition).refine(Boolean, 'must be the "next" of an earlier page');

export const searchQuery = z.object({
  limit: pageQuery.limit,
  after: position.optional(),
  since: time,
  until: time,
  actor: text,
  action: text,
  rule: text,
  hold: text,
  decision: value.oneOf(['admit', 'hold', 'reject']).optional(),
  event: value.oneOf([...EVENTS, 'any']).default('any'),
  admin: value.flag.default(true),
  order: value.oneOf(['newest', 'oldest']).default('newest'),
});

export interface ReceiptPage {
  receipts: ListedReceipt[];
  next?: string;
}

/** The filter of a query, kept to what its sender may see. */
export async function filterFor(
  request: EndpointRequest,
  { ownersAtUpgrade }: SearchParts,
  { since, until, actor, action, rule, hold, decision, event, admin }: z.output<typeof searchQuery>,
): Promise<ReceiptFilter> {
  if ((since ?? -Infinity) >= (until ?? Infinity)) throw badRequest('The period is empty: since must be before until.');
  const { name } = request.actor;
  const isAdminAction = (named: string): boolean =>
    (request.snapshot.intents.get(named)?.servedBy ?? 'admin') === 'admin';
  return {
    since,
    until,
    actor,
    action,
    rule,
    hold,
    decision,
    event: event === 'any' ? undefined : event,
    isAdminAction: admin ? undefined : isAdminAction,
    owner: isOperator(request) ? undefined : { name, atUpgrade: await ownersAtUpgrade.of(name) },
  };
}

/** Searches the receipts of all replicas. */
export const RECEIPTS_ENDPOINT: AdminEndpoint<SearchParts> = {
  methods: ['GET'],
  path: '/admin/receipts',
  query: searchQuery,
  ownersToo: true,
  async handle(request, parts) {
    const query = request.query(searchQuery);
    const filter = await filterFor(request, parts, query);
    const { receipts, next } = await (await ReceiptSearch.begin(parts.receiptIndex)).page(filter, query);
    // The evidence that a decision read can include what an operator has set, so only operators get it.
    const shown = isOperator(request) ? receipts : receipts.map((receipt) => ({ ...receipt, evidence: undefined }));
    return ok({ receipts: shown, next } satisfies ReceiptPage);
  },
};
