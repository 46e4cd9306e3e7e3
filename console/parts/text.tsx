import type { ComponentChild, VNode } from 'preact';

/** All that a browser would hide or obey: controls, escapes, bidirectional marks, fillers and variation selectors. */
const UNSEEN = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const RUNS_IN_LINE = new RegExp(`(${UNSEEN}{1,16})`, 'u');
const RUNS_IN_BLOCK = new RegExp(String.raw`((?:(?![\n\t])${UNSEEN}){1,16})`, 'u');

/** Beyond this many runs the rest are still spelled out, but get no element each, so that a body cannot stall the page. */
const MOST_MARKS = 1000;

function spelled(run: string): string {
  return run.replace(
    /./gsu,
    (unseen) => `‹U+${(unseen.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}

export function hasUnseen(text: string): boolean {
  return RUNS_IN_BLOCK.test(text.replaceAll('\r\n', '\n'));
}

/** Text that is not ours. It becomes text nodes only, hides nothing, and cannot reorder what stands around it. */
export function Text({ children, lines = false }: { children: string; lines?: boolean }): VNode {
  // The pattern captures, so every second piece is a run.
  const pieces = children.split(lines ? RUNS_IN_BLOCK : RUNS_IN_LINE);
  const marked = pieces
    .slice(0, 2 * MOST_MARKS)
    .map((piece, index): ComponentChild => (index % 2 ? <mark>{spelled(piece)}</mark> : piece));
  const rest = pieces.slice(2 * MOST_MARKS).map((piece, index) => (index % 2 ? spelled(piece) : piece));
  return (
    <bdi dir="ltr">
      {marked}
      {rest.join('')}
    </bdi>
  );
}
