import { diffArrays } from 'diff';
import { applyEdits, format } from 'jsonc-parser';
import { isoTime } from '../../core/quantities.js';

/** Beyond this many changed lines the search takes too long, and both definitions are shown whole. */
const MAX_CHANGED_LINES = 500;
const DEEP_INDENT = /^( {40}) +/;

export interface DifferenceLine {
  /** `-` for a line of the pinned definition only, `+` for one of the new only, and a space for one of both. */
  sign: '-' | '+' | ' ';
  text: string;
}

/** A withheld tool. Its name and its lines are the server's text. */
export interface ToolView {
  route: string;
  name: string;
  status: 'new' | 'changed';
  /** Of the new definition. Accepting names it, so that it cannot apply to a later change. */
  hash: string;
  seen_at: string;
  difference: DifferenceLine[];
}

/** Indented JSON. A long string is split after each of its sentences and lines, so that a change within it stands out. */
function linesOf(definition: string | undefined): string[] {
  if (definition === undefined) return [];
  const indented = applyEdits(definition, format(definition, undefined, { insertSpaces: true, tabSize: 2, eol: '\n' }));
  return indented.split('\n').flatMap((written) => {
    const line = written.replace(DEEP_INDENT, '$1');
    const indent = `${/^ */.exec(line)?.[0]}    `;
    return line.split(/(?<=\. |\\n)(?![ ",]|\\n)/).map((part, index) => (index === 0 ? part : indent + part));
  });
}

export function differenceOf(pinned: string | undefined, changed: string | undefined): DifferenceLine[] {
  const [before, after] = [linesOf(pinned), linesOf(changed)];
  const signed = (sign: DifferenceLine['sign'], lines: string[]): DifferenceLine[] =>
    lines.map((text) => ({ sign, text }));
  const parts = diffArrays(before, after, { maxEditLength: MAX_CHANGED_LINES });
  if (!parts) return [...signed('-', before), ...signed('+', after)];
  return parts.flatMap(({ added, removed, value }) => signed(added ? '+' : removed ? '-' : ' ', value));
}

export interface WithheldTool {
  route: string;
  name: string;
  pinned: string | undefined;
  hash: string;
  at: number;
}

export function viewTool({ route, name, pinned, hash, at }: WithheldTool, difference: DifferenceLine[]): ToolView {
  return { route, name, status: pinned ? 'changed' : 'new', hash, seen_at: isoTime(at), difference };
}
