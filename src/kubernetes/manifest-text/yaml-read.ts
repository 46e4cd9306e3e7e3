import { type Document, isAlias, isMap, isScalar, isSeq, parseDocument, type Scalar, type YAMLError } from 'yaml';
import { InputError, messageOf } from '../../core/input-error.js';
import { printable } from '../../core/text.js';

// kubectl reads YAML with go-yaml 2, which differs from the standard in what it allows and in what a text means.

const WORDS = new Map<string, boolean | null>([
  ...'y Y yes Yes YES true True TRUE on On ON'.split(' ').map((word) => [word, true] as const),
  ...'n N no No NO false False FALSE off Off OFF'.split(' ').map((word) => [word, false] as const),
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
]);
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const TYPED_TAG = /^tag:yaml.org,2002:(?:bool|int|float|null)$/;
/** Aliases of aliases can make a small text stand for more than fits in memory. */
const MAX_VALUES = 1_000_000;

function valueOfScalar({ source = '', type, tag }: Scalar): unknown {
  if (tag === 'tag:yaml.org,2002:binary') return Buffer.from(source, 'base64').toString();
  if (tag ? !TYPED_TAG.test(tag) : type !== 'PLAIN') return source;
  if (WORDS.has(source)) return WORDS.get(source);
  const digits = source.startsWith('_') ? source : source.replaceAll('_', '');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude === undefined) return FLOAT.test(digits) ? Number(digits) : source;
  const integer = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

export function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.source === '<<' && key.type === 'PLAIN';
}

/** Of two equal keys the later one counts, even if a merge brings it. Nothing in the result is shared. */
function dataOf({ contents }: Document): unknown {
  const anchors = new Map<string, { value: unknown; size: number }>();
  let count = 0;

  function entriesOf(key: unknown, value: unknown): [string, unknown][] {
    if (!isMergeKey(key)) return [[String(read(key)), read(value)]];
    return [read(value)]
      .flat()
      .reverse()
      .flatMap((merged) => {
        if (typeof merged === 'object' && merged !== null) return Object.entries(merged);
        throw new Error('only a mapping can be merged with <<');
      });
  }

  function read(node: unknown): unknown {
    if (isAlias(node)) {
      const anchored = anchors.get(node.source);
      if (!anchored) throw new Error(`the alias *${node.source} has no anchor before it`);
      if ((count += anchored.size) > MAX_VALUES) throw new Error('its aliases stand for too much');
      return structuredClone(anchored.value);
    }
    if (!isScalar(node) && !isSeq(node) && !isMap(node)) return null;
    const before = count++;
    const value = isScalar(node)
      ? valueOfScalar(node)
      : isSeq(node)
        ? node.items.map(read)
        : Object.fromEntries(node.items.flatMap((pair) => entriesOf(pair.key, pair.value)));
    if (node.anchor) anchors.set(node.anchor, { value, size: count - before });
    return value;
  }
  return read(contents);
}

/** The failsafe schema keeps each scalar as it was written, so that it is written back the same. */
function parse(text: string): Document {
  return parseDocument(text, { schema: 'failsafe', customTags: ['null'], uniqueKeys: false, resolveKnownTags: false });
}

/** kubectl ignores what follows `...`, and needs no space between a quote or a bracket and a comment. */
function firstError({ errors, warnings }: Document): YAMLError | undefined {
  const [first] = [...warnings.filter(({ code }) => code === 'BAD_ALIAS'), ...errors]
    .filter(({ code, message }) => code !== 'MULTIPLE_DOCS' && !message.startsWith('Comments must be separated'))
    .sort((one, other) => one.pos[1] - other.pos[1]);
  return first;
}

/** Within quotes and brackets, kubectl does not mind how a line is indented. This indents the next line from `at`. */
function withLineIndented(text: string, at: number, indent: string): string | undefined {
  const lineStart = text.lastIndexOf('\n', at - 1) + 1;
  const nextLine = /\n(?=[ \t]*\S)/g;
  nextLine.lastIndex = text.slice(lineStart, at).trim() === '' ? Math.max(lineStart - 1, 0) : at;
  const start = (nextLine.exec(text)?.index ?? -1) + 1;
  return start === 0 || text.startsWith(indent, start) ? undefined : text.slice(0, start) + indent + text.slice(start);
}

/** Rewrites the place of an error that is none to kubectl, with the same meaning and lines. Returns nothing for any other. */
function repaired(text: string, { code, message, pos: [at] }: YAMLError, indent: string): string | undefined {
  const [before, rest] = [text.slice(0, at), text.slice(at)];
  if (/^Missing closing|^Flow .* sufficiently indented/.test(message)) return withLineIndented(text, at, indent);
  if (code === 'BAD_DQ_ESCAPE' && rest.startsWith("\\'")) return before + rest.slice(1);
  // An alias as a key, as in `*name: value`.
  if (code === 'BAD_ALIAS' && rest.startsWith(':')) return `${before} ${rest}`;
  // A dash as an item, as in `[-f, -]`.
  if (/^-\s*[,\]}]/.test(rest)) return `${before}"-"${rest.slice(1)}`;
  // A block's `|` or `>` straight below its key.
  if (code === 'MULTILINE_IMPLICIT_KEY' && /^[|>]/.test(rest)) return `${before} ${rest}`;
  return undefined;
}

/** Reads one document as kubectl does. Throws an `InputError` with the line, counted from `firstLine`. */
export function readYaml(given: string, firstLine = 1): { document: Document; data: unknown } {
  let text: string | undefined = given.replace(/\r(?!\n)|\u0085/g, '\n');
  const deepest = (text.match(/^[ ?-]*/gm) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  let document = parse(text);
  const problem = firstError(document);
  for (let error = problem; error; error = firstError(document)) {
    text = repaired(text, error, ' '.repeat(deepest + 1));
    if (text === undefined) {
      const { linePos, message } = problem ?? error;
      const line = firstLine + (linePos?.[0].line ?? 1) - 1;
      throw new InputError(printable(`line ${line}: ${message.replace(/ at line \d+[^]*/, '')}`));
    }
    document = parse(text);
  }
  document.errors = [];
  try {
    return { document, data: dataOf(document) };
  } catch (error) {
    throw new InputError(printable(`the document at line ${firstLine}: ${messageOf(error)}`));
  }
}
