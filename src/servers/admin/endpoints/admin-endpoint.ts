import { z } from 'zod';
import * as value from '../../../config/values.js';
import type { Endpoint } from '../../endpoint.js';

export interface AdminEndpoint<Parts = never> extends Endpoint<Parts> {
  /** The action that it counts as; `ains_admin` unless given. */
  action?: 'ains_rotate_key' | 'cortex_policy_update';
  /** The schema that `handle` reads its query with. Any other key is refused, and without a schema every key is. */
  query?: z.ZodObject;
  /** Owners may call it too. The endpoint must then keep each to its own settings and agents. */
  ownersToo?: boolean;
  /** Its proof is by a browser's new key, and its body has the link or the passkey that says whose that is. */
  startsSession?: boolean;
  /** It only takes authority away, so it runs even when its receipt cannot be written. */
  admitsWithoutCommit?: boolean;
}

/** Checks the query first, so that a mistyped key neither widens a list nor changes the wrong thing. */
export function withQueryCheck<Parts>(endpoint: AdminEndpoint<Parts>): AdminEndpoint<Parts> {
  const keys = Object.keys(endpoint.query?.shape ?? {});
  return {
    ...endpoint,
    handle(request, parts) {
      request.requireOnlyQueryKeys(keys);
      return endpoint.handle(request, parts);
    },
  };
}

export const pageQuery = {
  after: z.string().max(256).optional(),
  limit: value.count.pipe(z.number().min(1).max(1000)).default(100),
};

export const plainListQuery = z.object(pageQuery);

export const note = z.string().max(1000);

/** Takes up to `limit + 1` items. Returns one page, and the `after` value for the next page if there is one. */
export function pageOf<T>(
  items: readonly T[],
  limit: number,
  idOf: (item: T) => string,
): { items: T[]; next?: string } {
  const page = items.slice(0, limit);
  const last = page.at(-1);
  return { items: page, next: items.length > limit && last !== undefined ? idOf(last) : undefined };
}

/** Returns one page of a whole list, which need not be sorted. */
export function pageWithin<T>(
  all: readonly T[],
  { after = '', limit }: { after?: string; limit: number },
  idOf: (item: T) => string,
): { items: T[]; next?: string } {
  const rest = all.filter((item) => idOf(item) > after).sort((one, other) => (idOf(one) < idOf(other) ? -1 : 1));
  return pageOf(rest, limit, idOf);
}
