const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Spells out control characters, escape codes and bidirectional marks, so that a terminal shows and does not obey them. */
export function printable(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
}

/** The start of a text. A cut is marked. */
export function shortened(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

/** A caller's text, fit to stand inside a sentence of ours. A cut is marked. */
export function quoted(text: string, maxLength = 80): string {
  return `"${printable(shortened(text, maxLength))}"`;
}

/** Without the characters that some parsers drop: controls, invisible marks and halves of a surrogate pair. */
export function withoutInvisible(text: string): string {
  return text.replace(INVISIBLE, '');
}

/** Normalising sorts each run of combining marks, in quadratic time. No writing system has runs this long. */
const EXCESS_MARKS = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu;

/** As a server that normalises Unicode reads it: a full-width `ａ` is `a`. */
export function normalized(text: string): string {
  return withoutInvisible(text.replace(EXCESS_MARKS, '$1').normalize('NFKC'));
}

/** Folds case as widely as any server might: `ſ`, `İ` and the Kelvin sign count as `s`, `i` and `k`. */
export function foldCase(text: string): string {
  const folded = text.toUpperCase().toLowerCase();
  // `İ` has become an `i` with a combining dot.
  return folded.length === text.length ? folded : folded.replaceAll('i\u0307', 'i');
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
