import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Name } from '../core/names.js';
import { foldCase } from '../core/text.js';
import type { Hold, HoldFilter, HoldReader } from '../store/hold.js';
import { requestToShow } from './story.js';

const PAGE_SIZE = 500;
/** One request reads no more than this. A search then returns a cursor to go on from. */
const MAX_SCANNED = 5000;
const MAX_SCANNED_BYTES = 64 * 2 ** 20;
const LISTED_PER_GROUP = 3;

export interface HoldSearch extends HoldFilter {
  limit: number;
  action?: string;
  /** Words that must all occur, in any case, in what a reviewer can read of the hold. */
  search?: string;
}

/** The waiting holds of one sender with one action. */
export interface HoldGroup {
  actor: Name;
  action: string;
  count: number;
  classes: Set<string>;
  /** The first few. */
  holds: Hold[];
}

async function* scan(store: HoldReader, filter: HoldFilter, pageSize: number): AsyncGenerator<Hold> {
  let { after } = filter;
  do {
    const page = await store.holds({ ...filter, after, limit: pageSize });
    yield* page;
    await nextTurn();
    after = page.length === pageSize ? page.at(-1)?.id : undefined;
  } while (after !== undefined);
}

/** Undoes the escapes with which JSON, URLs and forms write ordinary letters. */
function unescaped(text: string): string {
  return text
    .replace(/\\u([\da-f]{4})/gi, (_escape, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

/** It searches the view of the request, so that a search cannot be used to guess what the view hides. */
async function hasWords(store: HoldReader, hold: Hold, words: readonly string[]): Promise<boolean> {
  const { id, actor, action, classes, service, path, pass, rules = [], shown = {}, note } = hold;
  const fields = [id, actor.name, action, ...classes, service, path, pass?.operation, ...rules, note];
  const summary = foldCase([...fields, JSON.stringify(Object.values(shown))].join('\n'));
  const missing = words.filter((word) => !summary.includes(word));
  if (missing.length === 0) return true;
  // SQLite answers without yielding, and other requests must not wait for a long search.
  await nextTurn();
  const request = await requestToShow(store, id);
  const text = `${request?.target ?? ''}\n${request?.body_encoding === 'utf-8' ? request.body : ''}`;
  const readings = foldCase(`${text}\n${unescaped(text)}`);
  return missing.every((word) => readings.includes(word));
}

/** One page of the holds that match. With `next`, more may match, even if this page is short. */
export async function searchHolds(
  store: HoldReader,
  { action, search = '', limit, ...filter }: HoldSearch,
): Promise<{ holds: Hold[]; next?: string }> {
  const words = foldCase(search).split(/\s+/).filter(Boolean);
  const holds: Hold[] = [];
  let [scanned, bytes] = [0, 0];
  for await (const hold of scan(store, filter, (action ?? words[0]) ? PAGE_SIZE : limit + 1)) {
    const hasAction = action === undefined || hold.action === action;
    if (hasAction && (words.length === 0 || (await hasWords(store, hold, words)))) {
      if (holds.length === limit) return { holds, next: holds.at(-1)?.id };
      holds.push(hold);
    }
    if (hasAction && words.length > 0) bytes += hold.bytes;
    if (++scanned >= MAX_SCANNED || bytes >= MAX_SCANNED_BYTES) return { holds, next: hold.id };
  }
  return { holds };
}

/** Groups come in the order of their first holds. `complete` is false if there were too many holds to count them all. */
export async function groupHolds(
  store: HoldReader,
  filter: HoldFilter,
): Promise<{ groups: HoldGroup[]; complete: boolean }> {
  const groups = new Map<string, HoldGroup>();
  let scanned = 0;
  for await (const hold of scan(store, filter, PAGE_SIZE)) {
    if (++scanned > MAX_SCANNED) break;
    const [actor, { action }] = [hold.actor.name, hold];
    const group = groups.get(`${actor} ${action}`) ?? { actor, action, count: 0, classes: new Set(), holds: [] };
    groups.set(`${actor} ${action}`, group);
    for (const name of hold.classes) group.classes.add(name);
    if (++group.count <= LISTED_PER_GROUP) group.holds.push(hold);
  }
  return { groups: [...groups.values()], complete: scanned <= MAX_SCANNED };
}
