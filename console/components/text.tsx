import type { ComponentChild, VNode } from 'preact';

/** Characters that a browser hides or interprets: controls, bidirectional marks, fillers, variation selectors. */
const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const RUNS_IN_LINE = new RegExp(`(${INVISIBLE}{1,16})`, 'u');
const RUNS_IN_BLOCK = new RegExp(String.raw`((?:(?![\n\t])${INVISIBLE}){1,16})`, 'u');

/** Further runs are still shown as code points, but without a `<mark>` each, so that a body cannot stall the page. */
const MAX_MARKS = 1000;

function asCodePoints(run: string): string {
  return run.replace(
    /./gsu,
    (invisible) => `‹U+${(invisible.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}

export function hasInvisible(text: string): boolean {
  return RUNS_IN_BLOCK.test(text.replaceAll('\r\n', '\n'));
}

/** Renders untrusted text: no markup, invisible characters as code points, and no reordering of adjacent text. */
export function SafeText({ children, lines = false }: { children: string; lines?: boolean }): VNode {
  // The pattern captures, so every second piece is a run.
  const pieces = children.split(lines ? RUNS_IN_BLOCK : RUNS_IN_LINE);
  const marked = pieces
    .slice(0, 2 * MAX_MARKS)
    .map((piece, index): ComponentChild => (index % 2 ? <mark>{asCodePoints(piece)}</mark> : piece));
  const rest = pieces.slice(2 * MAX_MARKS).map((piece, index) => (index % 2 ? asCodePoints(piece) : piece));
  return (
    <bdi dir="ltr">
      {marked}
      {rest.join('')}
    </bdi>
  );
}
