import { applyEdits, findNodeAtLocation, modify, parseTree } from 'jsonc-parser';
import { Refusal } from '../core/refusal.js';
import { isPlainObject, type JsonObject, readJsonObject } from './json-body.js';

/** Far more than a real response needs, and little enough for parsers that recurse. */
const MAX_DEPTH = 500;

/** An item of a list: the string under the key that identifies it, and its JSON as the server wrote it. */
export interface ListItem {
  id: string;
  text: string;
}

export function unreadableMessage(why: string): Refusal {
  return new Refusal('upstream_unreachable', `The gateway must read the server's answer, and cannot. ${why}`);
}

/**
 * One JSON message from a server. Edits change only their own part of the text, so every number stays exact. Reading a key
 * that is repeated or respelled throws a `Refusal`, because the client's parser might then see another message.
 */
export class ServerMessage {
  /** The `result` of a JSON-RPC response, or the whole of a REST body. A request and a notification have none. */
  readonly result: JsonObject | undefined;
  readonly id: unknown;
  private readonly path: string[];

  constructor(public text: string) {
    const envelope = readJsonObject(Buffer.from(text), new Map(), MAX_DEPTH);
    const isRpc = ['jsonrpc', 'result'].some((key) => envelope.field(key) !== undefined);
    this.path = isRpc ? ['result'] : [];
    this.result = !isRpc ? envelope : isPlainObject(envelope.field('result')) ? envelope.object('result') : undefined;
    this.id = envelope.field('id');
  }

  /**
   * If the result has a list under `key`, leaves in it the items that `choose` returns. An item that is a string is its own
   * id. One without an id cannot be judged, and never stays.
   */
  async filterList(
    key: string,
    idKey: string,
    choose: (items: ListItem[]) => Promise<ListItem[]>,
  ): Promise<number | undefined> {
    const values = this.result?.field(key);
    if (!Array.isArray(values)) return undefined;
    const tree = parseTree(this.text);
    const list = tree && findNodeAtLocation(tree, [...this.path, key]);
    if (list?.children?.length !== values.length) throw unreadableMessage(`Its ${key} can be read in two ways.`);
    const items = list.children.flatMap(({ offset, length }, index) => {
      const value: unknown = values[index];
      const id = isPlainObject(value) ? value[idKey] : value;
      return typeof id === 'string' ? { id, text: this.text.slice(offset, offset + length) } : [];
    });
    const kept = await choose(items);
    const content = `[${kept.map(({ text }) => text).join()}]`;
    if (kept.length < values.length)
      this.text = applyEdits(this.text, [{ offset: list.offset, length: list.length, content }]);
    return kept.length;
  }

  /** Changes a field of the result, if the result has it. */
  replace(key: string, value: string | number): void {
    if (this.result && Object.hasOwn(this.result.value, key))
      this.text = applyEdits(this.text, modify(this.text, [...this.path, key], value, {}));
  }
}
