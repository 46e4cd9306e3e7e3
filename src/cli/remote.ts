import type { KeyPair } from '../client/key-pairs.js';
import type { Transport } from '../client/transport.js';
import type { Name } from '../core/names.js';
import type { RemoteOptions, Role } from './options.js';

const PAGE = 500;

/** Loads the client only when a command needs it. `signer` takes the place of the key that the options name. */
export async function reach(
  options: RemoteOptions,
  role: Role,
  recipient?: Name,
  signer?: KeyPair,
): Promise<Transport> {
  return (await import('./connect.js')).connect(options, role, recipient, signer);
}

export async function callAdmin<Answer>(
  options: RemoteOptions,
  method: string,
  path: string,
  json?: object,
): Promise<Answer> {
  return (await reach(options, 'operator')).call(method, `/admin/${path}`, json);
}

/** The items of a paged list on the admin port: all of them, or the first `most`. */
export async function listAdmin<Item>(
  options: RemoteOptions,
  path: string,
  field: string,
  filter: Record<string, string | undefined> = {},
  most = Infinity,
): Promise<Item[]> {
  const transport = await reach(options, 'operator');
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const given = Object.entries({ ...filter, after, limit: String(PAGE) });
    const query = new URLSearchParams(given.filter((entry): entry is [string, string] => entry[1] !== undefined));
    const page = await transport.call<Record<string, unknown>>('GET', `/admin/${path}?${query.toString()}`);
    items.push(...(page[field] as Item[]));
    after = page.next as string | undefined;
  } while (after !== undefined && items.length < most);
  return items.slice(0, most);
}
