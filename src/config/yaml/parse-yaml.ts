import { type Document, isMap, isScalar, isSeq, parseDocument, visit } from 'yaml';
import { messageOf } from '../../core/input-error.js';
import { isKeyOf, type KeyPath, type ParsedYaml } from './parsed-yaml.js';

export const CR_ALONE = /\r(?!\n)/;
export const CR_ALONE_CAUSE = 'its lines end in CR alone: save it with LF or CRLF';
const UNQUOTED_POSTURE = /:[ \t]+(#\d{5})\b/;
/** Copy-and-paste mistakes. The YAML parser reports them at the wrong line, with an unrelated message. */
const PASTE_MISTAKES: [RegExp, string][] = [
  [CR_ALONE, CR_ALONE_CAUSE],
  [/^```/m, 'remove the ``` lines around the text'],
  [/:\u00a0|^ *\u00a0/m, 'this line has a no-break space: type a plain one'],
];

type Mistake = [offset: number | undefined, cause: string];

/** In `{ required_posture: #24358 }` the comment swallows the brace, and the parser fails only further down. */
function likelyMistake(text: string, offset: number): Mistake | undefined {
  for (const [pattern, cause] of PASTE_MISTAKES) {
    const found = pattern.exec(text);
    if (found) return [found.index, cause];
  }
  const withoutComments = text.slice(0, offset).replace(/^[ \t]*#.*/gm, (line) => line.replace(/./g, ' '));
  const unquoted = UNQUOTED_POSTURE.exec(withoutComments);
  if (!unquoted) return undefined;
  return [unquoted.index, `put "${unquoted[1]}" in quotes: without them, YAML reads # as the start of a comment`];
}

function offsetIn(document: Document, path: KeyPath): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const step of path.map(String)) {
    if (isSeq(node)) {
      node = node.items[Number(step)];
      offset = (isMap(node) || isScalar(node) ? node.range?.[0] : undefined) ?? offset;
    } else if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && isKeyOf(step, String(key.value)));
      offset = (isScalar(pair?.key) ? pair.key.range?.[0] : undefined) ?? offset;
      node = pair?.value;
    }
  }
  return offset;
}

/** Throws what `errorAt` makes of the first mistake. */
export function parseYaml(text: string, errorAt: (...mistake: Mistake) => Error): ParsedYaml {
  // The library's own check for repeated keys is quadratic.
  const document = parseDocument(text, { prettyErrors: false, uniqueKeys: false, merge: true });
  const [error] = [...document.errors, ...document.warnings];
  if (error) throw errorAt(...(likelyMistake(text, error.pos[0]) ?? [error.pos[0], error.message]));
  const anchored = new Set<string>();
  visit(document, {
    Scalar(position, { anchor, value }) {
      if (anchor && position !== 'key') anchored.add(String(value));
    },
    Map(_position, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key) || typeof key.value === 'symbol') continue;
        const name = String(key.value);
        if (seen.has(name)) throw errorAt(key.range?.[0], `the key ${name} is given twice`);
        seen.add(name);
      }
    },
  });
  try {
    return { data: document.toJS() ?? undefined, anchored, offsetOf: (path) => offsetIn(document, path) };
  } catch (failure) {
    throw errorAt(0, messageOf(failure));
  }
}
