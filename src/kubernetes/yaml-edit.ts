import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  type ScalarTag,
  stringify,
  visit,
} from 'yaml';
import { InputError } from '../core/input-error.js';
import type { Edit, Path } from './pod.js';

/** A scalar that is written back as its source text, because Kubernetes reads YAML 1.1, where 0440 is octal. */
class VerbatimScalar {
  constructor(readonly text: string) {}
}

const VERBATIM_TAG: ScalarTag = {
  tag: '!spelling',
  default: true,
  identify: (value) => value instanceof VerbatimScalar,
  resolve: (text) => text,
  stringify: ({ value }) => (value as VerbatimScalar).text,
};

export function parseYaml(text: string): Document {
  return parseDocument(text, { merge: true, customTags: [VERBATIM_TAG] });
}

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
  const merged = node.items.find((pair) => isScalar(pair.key) && pair.key.source === '<<');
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
  const notEditable = new InputError(`write ${edit.path.join('.')} out in place, without a YAML merge`);
  if (!isCollection(parent)) throw notEditable;
  if (parent.has(key)) unshare(document, edit.path);
  if (edit.op === 'remove') {
    parent.delete(key);
    if (lookUp(document, parent, key)) throw notEditable;
    return;
  }
  const written = stringify(edit.value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
  const node = parseDocument(written).contents;
  if (parent.items.length === 0) parent.flow = false;
  if (isSeq(parent)) parent.items.splice(Number(key), 0, node);
  else parent.set(key, node);
}

/** Applies the edits to one document, and preserves its comments, order and quoting. */
export function editYaml(text: string, edits: readonly Edit[]): string {
  const document = parseYaml(text);
  for (const edit of edits) apply(document, edit);
  visit(document, {
    Scalar: (position, node) => {
      if (position === 'key' || node.tag || typeof node.value === 'string' || !node.source) return;
      node.value = new VerbatimScalar(node.source);
      node.format = undefined;
    },
  });
  const indentSeq = !/^( *)containers:.*\n\1- /m.test(text);
  return document.toString({ lineWidth: 0, indentSeq });
}
