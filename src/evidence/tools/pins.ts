import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';
import type { ListItem } from '../../protocols/server-message.js';
import type { ChangeContext, Committer } from '../../receipts/committer.js';
import type { Transaction } from '../../store/commit.js';
import type { EvidenceReader, RecordReader } from '../../store/records.js';
import { compareList, definitionsOf, type ToolPage } from './compare.js';
import { DEFINITIONS, hasLapsed, type Pin, PINS, type RoutePins } from './records.js';
import { differenceOf, type ToolView, viewTool, type WithheldTool } from './view.js';

type Announce = (transaction: Transaction, tool: WithheldTool) => Promise<void>;

async function pinsIn(reader: RecordReader, route: string): Promise<RoutePins> {
  return (await reader.get(PINS, route)) ?? { route, firstList: { pages: 0, cursors: [] }, tools: [] };
}

const isSame = (one: RoutePins, other: RoutePins): boolean => JSON.stringify(one) === JSON.stringify(other);
const isAccepted = (pin: Pin | undefined): boolean => pin?.hash !== undefined && !pin.change;

/** Stores the pins, and removes the definitions that they no longer name. */
async function replacePins(transaction: Transaction, before: RoutePins, after: RoutePins): Promise<void> {
  const hashesOf = ({ tools }: RoutePins): Set<string | undefined> =>
    new Set(tools.flatMap(({ hash, change }) => [hash, change?.hash]));
  const kept = hashesOf(after);
  for (const hash of hashesOf(before))
    if (hash && !kept.has(hash)) await transaction.remove(DEFINITIONS, { hash, text: '' });
  await transaction.put(PINS, after);
}

/** The definitions that `pin_tools` has fixed, and the changes that wait for an operator. A route is known by its path. */
export class ToolPins {
  private readonly cache = new Map<string, { revision: number; pins: RoutePins }>();

  constructor(
    private readonly store: RecordReader & EvidenceReader,
    private readonly committer: Committer,
    private readonly announce: Announce,
  ) {}

  /** True if the tool may be called and that is known without a look-up. */
  isKnownAllowed(route: string, name: string): boolean {
    const pins = this.cached(route);
    return pins !== undefined && refusalFor(pins, name) === undefined;
  }

  async check(route: string, name: string): Promise<Refusal | undefined> {
    return refusalFor(await this.read(route), name);
  }

  /** Records what is new in a page of the server's list, and returns the tools that are not withheld. */
  async noteList(route: string, items: readonly ListItem[], cursors: Omit<ToolPage, 'tools'>): Promise<ListItem[]> {
    const page = { ...cursors, tools: definitionsOf(route, items) };
    let pins = await this.read(route);
    if (!isSame(pins, compareList(pins, page, Date.now()).after))
      pins = await this.committer.change((context) => this.storeList(context, route, page));
    const accepted = new Set(pins.tools.filter(isAccepted).map(({ name }) => name));
    return items.filter(({ id }) => accepted.has(id));
  }

  async withheld(routes: readonly string[]): Promise<WithheldTool[]> {
    const all = await Promise.all(routes.map((route) => pinsIn(this.store, route)));
    return all.flatMap(({ route, tools }) =>
      tools
        .filter((pin) => !hasLapsed(pin, Date.now()))
        .flatMap(({ name, hash: pinned, change }) => (change ? { route, name, pinned, ...change } : [])),
    );
  }

  /** Returns nothing if the tool has changed again or was accepted meanwhile. */
  async view(tool: WithheldTool): Promise<ToolView | undefined> {
    const pinned = tool.pinned === undefined ? undefined : await this.store.get(DEFINITIONS, tool.pinned);
    const changed = await this.store.get(DEFINITIONS, tool.hash);
    return changed && (pinned || !tool.pinned) ? viewTool(tool, differenceOf(pinned?.text, changed.text)) : undefined;
  }

  /** Accepting the definition that is already fixed changes nothing, so a retry is safe. */
  async accept({ route, name, hash }: Pick<WithheldTool, 'route' | 'name' | 'hash'>, by: Name): Promise<void> {
    await this.committer.change(async ({ transaction, addReceipt }) => {
      const before = await pinsIn(transaction, route);
      const pin = before.tools.find((each) => each.name === name);
      if (!pin) throw new Refusal('not_found', `The route ${quoted(route)} has listed no tool ${quoted(name)}.`);
      if ((pin.change ?? pin).hash !== hash)
        throw new Refusal(
          'conflict',
          `That is not the definition of ${quoted(name)} that waits. Read the difference again.`,
        );
      if (!pin.change) return;
      const tools = before.tools.map((each) => (each === pin ? { name, hash } : each));
      await replacePins(transaction, before, { ...before, tools });
      addReceipt({ event: 'evidence', step: 'tool_accepted', by, detail: { route, name, hash, pinned: pin.hash } });
    });
  }

  private async storeList(
    { transaction, addReceipt }: ChangeContext,
    route: string,
    page: ToolPage,
  ): Promise<RoutePins> {
    const [before, at] = [await pinsIn(transaction, route), Date.now()];
    const { after, steps } = compareList(before, page, at);
    if (!isSame(before, after)) await replacePins(transaction, before, after);
    for (const { step, name, definition, pinned } of steps) {
      const { hash } = definition;
      await transaction.put(DEFINITIONS, definition);
      addReceipt({ event: 'evidence', step, detail: { route, name, hash, pinned } });
      if (step === 'tool_changed') await this.announce(transaction, { route, name, pinned, hash, at });
    }
    return after;
  }

  private cached(route: string): RoutePins | undefined {
    const found = this.cache.get(route);
    return found?.revision === this.store.revision() ? found.pins : undefined;
  }

  private async read(route: string): Promise<RoutePins> {
    const revision = this.store.revision();
    const pins = this.cached(route) ?? (await pinsIn(this.store, route));
    this.cache.set(route, { revision, pins });
    return pins;
  }
}

/** Until the first list is whole, a tool that has not been listed may be one of its own. */
function refusalFor({ firstList, tools }: RoutePins, name: string): Refusal | undefined {
  const pin = tools.find((each) => each.name === name);
  if (pin ? isAccepted(pin) : firstList) return undefined;
  const why = !pin
    ? 'is not among the pinned tools. If the server has it now, list the tools, so that an operator can accept it'
    : `${pin.hash ? 'has changed' : 'is new'}, and is withheld until an operator accepts it`;
  return new Refusal('denied', `The tool ${quoted(name)} ${why}.`);
}
