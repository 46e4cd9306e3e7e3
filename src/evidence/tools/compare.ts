import { sha256Hex } from '../../core/hash.js';
import { quoted } from '../../core/text.js';
import { canonicalJson } from '../../protocols/canonical-json.js';
import { type ListItem, unreadableMessage } from '../../protocols/server-message.js';
import { type Definition, type FirstList, hasLapsed, type Pin, type RoutePins } from './records.js';

const MAX_TOOLS = 2000;
const MAX_NAME_LENGTH = 256;
const MAX_DEFINITION_LENGTH = 256 * 1024;
/** Some servers give each session its own cursors. */
const MAX_CURSORS = 100;

/** One page of a server's answer to `tools/list`. */
export interface ToolPage {
  /** Empty for the first page, and absent if the request is not known, as on a resumed stream. */
  cursor: string | undefined;
  nextCursor: string | undefined;
  tools: ReadonlyMap<string, Definition>;
}

export interface PinStep {
  step: 'tool_pinned' | 'tool_changed' | 'tool_restored';
  name: string;
  definition: Definition;
  /** The hash that was fixed before. */
  pinned?: string;
}

/** A client may use either of two tools with one name, so together they are one definition. */
export function definitionsOf(route: string, items: readonly ListItem[]): Map<string, Definition> {
  const written = new Map<string, string[]>();
  for (const { id, text } of items) written.set(id, [...(written.get(id) ?? []), canonicalJson(text)]);
  return new Map(
    [...written].map(([name, texts]) => {
      const text = texts.length > 1 ? `[${texts.join()}]` : texts.join();
      if (name.length > MAX_NAME_LENGTH || text.length > MAX_DEFINITION_LENGTH)
        throw unreadableMessage(`The tool ${quoted(name)} is too large to pin.`);
      return [name, { hash: sha256Hex(JSON.stringify([route, text])), text }];
    }),
  );
}

/** Each page of the first list is fixed once and in order, so a server cannot keep adding tools to a page that was read. */
function followFirstList(
  before: FirstList | undefined,
  { cursor, nextCursor }: ToolPage,
): { fixes: boolean; firstList?: FirstList } {
  const known = new Map(before?.cursors);
  const page = cursor ? known.get(sha256Hex(cursor)) : cursor === '' ? 0 : undefined;
  if (!before || page === undefined) return { fixes: false, firstList: before };
  const fixes = page === before.pages;
  if (nextCursor === undefined) return { fixes };
  known.set(sha256Hex(nextCursor), page + 1);
  return { fixes, firstList: { pages: before.pages + Number(fixes), cursors: [...known].slice(-MAX_CURSORS) } };
}

/** The pins once this page has been seen, and what changed on the way. It is pure. */
export function compareList(before: RoutePins, page: ToolPage, now: number): { after: RoutePins; steps: PinStep[] } {
  const { fixes, firstList } = followFirstList(before.firstList, page);
  const pins = new Map<string, Pin>(before.tools.filter((pin) => !hasLapsed(pin, now)).map((pin) => [pin.name, pin]));
  const steps: PinStep[] = [];
  for (const [name, definition] of page.tools) {
    const { hash } = definition;
    const { hash: pinned, change } = pins.get(name) ?? {};
    if (pinned === hash ? change : pinned === undefined && fixes) {
      pins.set(name, { name, hash });
      steps.push({ step: pinned ? 'tool_restored' : 'tool_pinned', name, definition });
    } else if (pinned !== hash && change?.hash !== hash) {
      pins.set(name, { name, hash: pinned, change: { hash, at: now } });
      steps.push({ step: 'tool_changed', name, definition, pinned });
    }
  }
  if (pins.size > MAX_TOOLS) throw unreadableMessage(`A route can pin up to ${MAX_TOOLS} tools.`);
  return { after: { route: before.route, firstList, tools: [...pins.values()] }, steps };
}
