const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Spells out control characters, escape codes and bidirectional marks, so that a terminal shows and does not obey them. */
export function printable(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
}

/** A caller's text, fit to stand inside a sentence of ours. A cut is marked. */
export function quoted(text: string, maxLength = 80): string {
  return `"${printable(text.slice(0, maxLength))}${text.length > maxLength ? '…' : ''}"`;
}

/** Without the characters that some parsers drop: controls, invisible marks and halves of a surrogate pair. */
export function withoutInvisible(text: string): string {
  return text.replace(INVISIBLE, '');
}

/** Folds case as widely as any server might: `ſ`, `İ` and the Kelvin sign count as `s`, `i` and `k`. */
export function foldCase(text: string): string {
  const folded = text.toUpperCase().toLowerCase();
  // `İ` has become an `i` with a combining dot.
  return folded.length === text.length ? folded : folded.replaceAll('i\u0307', 'i');
}
