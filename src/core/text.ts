const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

const PICTOGRAPH = String.raw`\p{Extended_Pictographic}[\uFE0E\uFE0F\p{Emoji_Modifier}]?`;
const JOINING_LETTER = String.raw`[\p{sc=Arab}\p{sc=Deva}\p{sc=Beng}\p{sc=Guru}\p{sc=Knda}\p{sc=Mlym}\p{sc=Sinh}\p{sc=Telu}]`;
const asTags = (code: string): string => code.replace(/./g, (c) => String.fromCodePoint(0xe0000 + c.charCodeAt(0)));

/**
 * A pattern for the places where an invisible character is part of ordinary writing: in an emoji, a keycap or a flag,
 * and between letters that it joins or parts. None of them has room to hide a message.
 */
export const ORDINARY_SEQUENCE = [
  `\u{1f3f4}(?:${['gbeng', 'gbsct', 'gbwls'].map(asTags).join('|')})\u{e007f}`,
  String.raw`${PICTOGRAPH}(?:\u200D${PICTOGRAPH}){0,4}`,
  String.raw`[#*0-9]\uFE0F\u20E3`,
  String.raw`${JOINING_LETTER}[\u200C\u200D](?=${JOINING_LETTER})`,
].join('|');

let ordinaryOrInvisible: RegExp | undefined;

/** Escapes control characters and bidirectional marks, so that a terminal displays them instead of acting on them. */
export function printable(text: string): string {
  if (text.search(INVISIBLE) < 0) return text;
  ordinaryOrInvisible ??= new RegExp(`(${ORDINARY_SEQUENCE})|${INVISIBLE.source}`, 'gu');
  return text.replace(
    ordinaryOrInvisible,
    (character, ordinary?: string) => ordinary ?? `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`,
  );
}

/** The start of a text, without half of a character or a dangling joiner at its end. */
export function startOf(text: string, maxLength: number): string {
  return text.length > maxLength ? text.slice(0, maxLength).replace(/\u200D?[\uD800-\uDBFF]?$/, '') : text;
}

export function shortened(text: string, maxLength: number): string {
  return text.length > maxLength ? `${startOf(text, maxLength)}…` : text;
}

/** Truncates, escapes and quotes untrusted text for use in a message. */
export function quoted(text: string, maxLength = 80): string {
  return `"${printable(shortened(text, maxLength))}"`;
}

/** Removes the characters that some parsers drop: controls, invisible marks and halves of a surrogate pair. */
export function withoutInvisible(text: string): string {
  return text.replace(INVISIBLE, '');
}

/** Normalising sorts each run of combining marks, in quadratic time. No writing system has runs this long. */
const EXCESS_MARKS = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu;

/** The text as a server that normalises Unicode would read it: a full-width `ａ` becomes `a`. */
export function normalized(text: string): string {
  return withoutInvisible(text.replace(EXCESS_MARKS, '$1').normalize('NFKC'));
}

/** Folds case as widely as any server might: `ſ`, `İ` and the Kelvin sign count as `s`, `i` and `k`. */
export function foldCase(text: string): string {
  const folded = text.toUpperCase().toLowerCase();
  // `İ` has become an `i` with a combining dot.
  return folded.length === text.length ? folded : folded.replaceAll('i\u0307', 'i');
}

/** Takes the pieces of a pattern between its stars. Taking the earliest place for each needs no backtracking. */
export function matchesWildcards([first = '', ...rest]: readonly string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  let end = text.startsWith(first) ? first.length : Infinity;
  for (const part of rest) end = text.includes(part, end) ? text.indexOf(part, end) + part.length : Infinity;
  return end + last.length <= text.length && text.endsWith(last);
}

/** Returns undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const isJson = (text: string): boolean => parseJson(text) !== undefined;
