import { withQuery } from '../client/transport.js';
import { connect } from './connect.js';
import type { RemoteOptions } from './options.js';

const PAGE_SIZE = 500;

export async function callAdmin<Body>(
  options: RemoteOptions,
  method: string,
  path: string,
  json?: object,
): Promise<Body> {
  return connect(options, 'operator').call(method, `/admin/${path}`, json);
}

/** Fetches the pages of an admin list, up to `limit` items. Each list but SNAFT's is in the field that its path names. */
export async function listAdmin<Item>(
  options: RemoteOptions,
  path: string,
  filter: Record<string, string | undefined> = {},
  limit = Infinity,
): Promise<Item[]> {
  const transport = connect(options, 'operator');
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const target = withQuery(`/admin/${path}`, { ...filter, after, limit: String(PAGE_SIZE) });
    const page = await transport.call<Record<string, unknown>>('GET', target);
    items.push(...(page[path === 'snaft' ? 'proposals' : path] as Item[]));
    after = page.next as string | undefined;
  } while (after !== undefined && items.length < limit);
  return items.slice(0, limit);
}
