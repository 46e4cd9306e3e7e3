import { isDeepStrictEqual } from 'node:util';
import { applyEdits as applyTextEdits, modify, visit } from 'jsonc-parser';
import { isJson, parseJson } from '../../core/text.js';
import { applyEdits, type Edit } from '../pod.js';
import { editYaml } from './yaml-edit.js';
import { readYaml } from './yaml-read.js';

/** A document, or what stands between two. Together the parts are the whole text. */
export interface ManifestPart {
  text: string;
  /** What kubectl would read. */
  data: unknown;
  /** Returns the text with these edits. */
  edit(edits: readonly Edit[]): string;
}

/** kubectl cuts a file at these lines before it parses any YAML. */
const SEPARATOR = /(?<=^|\n)(---[ \t]*(?:#.*)?(?:\r?\n|$))/;

/** The text is edited, because a number may have more digits than JSON.parse keeps. */
function jsonPart(text: string): ManifestPart {
  const data = parseJson(text);
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  return {
    text,
    data,
    edit(edits) {
      const edited = edits.reduce((soFar, edit) => {
        const value = edit.op === 'add' ? edit.value : undefined;
        return applyTextEdits(
          soFar,
          modify(soFar, [...edit.path], value, { formattingOptions, isArrayInsertion: true }),
        );
      }, text);
      // Of two equal keys the last one counts, but the first one was edited.
      const wanted = applyEdits(data, edits);
      return isDeepStrictEqual(parseJson(edited), wanted) ? edited : `${JSON.stringify(wanted, null, 2)}\n`;
    },
  };
}

/** kubectl also takes JSON objects one after another. Returns nothing for any other text. */
function jsonObjects(text: string): string[] | undefined {
  const objects: string[] = [];
  let rest = text;
  while (/^\s*\{/.test(rest)) {
    let end = rest.length;
    visit(rest, {
      // The members are skipped, so the only object that ends is the outermost.
      onObjectBegin: () => false,
      onObjectEnd: (offset) => void (end = offset + 1),
    });
    objects.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return objects.length > 0 && rest.trim() === '' && objects.every(isJson) ? [...objects, rest] : undefined;
}

/** Throws an `InputError` with the line of a syntax error. */
export function readManifest(text: string): ManifestPart[] {
  const objects = jsonObjects(text);
  if (objects) return objects.map(jsonPart);
  let line = 1;
  return text.split(SEPARATOR).map((part, index) => {
    const firstLine = line;
    line += part.split('\n').length - 1;
    if (index % 2 === 1) return { text: part, data: undefined, edit: () => part };
    if (isJson(part)) return jsonPart(part);
    const { document, data } = readYaml(part, firstLine);
    return { text: part, data, edit: (edits) => editYaml(document, part, edits, applyEdits(data, edits)) };
  });
}
