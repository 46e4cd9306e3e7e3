import { isDeepStrictEqual } from 'node:util';
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isSeq,
  type Node,
  parseDocument,
  stringify,
  visit,
} from 'yaml';
import type { Edit, Path } from '../pod.js';
import { isMergeKey, readYaml } from './yaml-read.js';

const AS_KUBERNETES_READS = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

function copyOf(node: Node): Node {
  const copy = node.clone() as Node;
  visit(copy, { Value: (_key, inner) => void (inner.anchor = undefined) });
  return copy;
}

/** Finds `key` in a mapping, directly or through a `<<` merge. */
function lookUp(document: Document, node: unknown, key: unknown): unknown {
  if (isAlias(node)) return lookUp(document, node.resolve(document), key);
  if (isSeq(node)) return node.items.map((item) => lookUp(document, item, key)).find(Boolean);
  if (!isMap(node)) return undefined;
  const merged = node.items.find(({ key: written }) => isMergeKey(written));
  return node.get(key, true) ?? lookUp(document, merged?.value, key);
}

/** Returns the node at `path`, after copying whatever it shares through an anchor, so that it is safe to edit. */
function unshare(document: Document, path: Path): unknown {
  let parent: unknown = document.contents;
  for (const step of path) {
    if (!isCollection(parent)) return undefined;
    const own: unknown = parent.get(step, true);
    const found = own ?? lookUp(document, parent, step);
    const source = isAlias(found) ? found.resolve(document) : found;
    if (!isNode(source)) return undefined;
    const node = source === own ? source : copyOf(source);
    if (node !== own) parent.set(step, node);
    if (node.anchor) {
      visit(document, { Alias: (_key, alias) => (alias.resolve(document) === node ? copyOf(node) : undefined) });
      node.anchor = undefined;
    }
    parent = node;
  }
  return parent;
}

function apply(document: Document, edit: Edit): void {
  const parent = unshare(document, edit.path.slice(0, -1));
  const key = edit.path.at(-1);
  if (!isCollection(parent)) return;
  if (parent.has(key)) unshare(document, edit.path);
  if (edit.op === 'remove') {
    parent.delete(key);
    return;
  }
  const node = parseDocument(stringify(edit.value, AS_KUBERNETES_READS), { schema: 'failsafe' }).contents;
  if (parent.items.length === 0) parent.flow = false;
  if (isSeq(parent)) parent.items.splice(Number(key), 0, node);
  else parent.set(key, node);
}

/**
 * Applies the edits to a document that was read from `text`, and preserves its comments, order and quoting. Where that
 * does not give `wanted`, as when a merge or a repeated key overrides an edit, the document is written anew.
 */
export function editYaml(document: Document, text: string, edits: readonly Edit[], wanted: unknown): string {
  try {
    for (const edit of edits) apply(document, edit);
    const edited = document.toString({ lineWidth: 0, indentSeq: !/^( *)containers:.*\n\1- /m.test(text) });
    if (isDeepStrictEqual(readYaml(edited).data, wanted)) return edited;
  } catch {
    // An edit can also remove an anchor that a later line needs.
  }
  return stringify(wanted, { ...AS_KUBERNETES_READS, defaultStringType: 'QUOTE_DOUBLE' });
}
