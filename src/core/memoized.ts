const MAX_ENTRIES = 1000;
const MAX_TEXT_LENGTH = 128;

/**
 * For a pure function of a short text that nearly every request repeats, such as a header's name. It starts afresh when
 * it is full, because keeping entries in order of use would cost as much as such a function does.
 */
export function memoized<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    if (text.length > MAX_TEXT_LENGTH) return compute(text);
    if (results.size >= MAX_ENTRIES) results.clear();
    // A piece of a larger string can keep all of that string in memory, and a copy does not.
    const copy = structuredClone(text);
    const result = compute(copy);
    results.set(copy, result);
    return result;
  };
}
