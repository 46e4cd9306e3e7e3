import { foldKey } from './key-spelling.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s"{}[\],:]+/g;

/** Parses valid JSON, with each number as a string of its text, so that none is rounded. */
export function parseWithNumbersAsText(text: string): unknown {
  return JSON.parse(text.replace(TOKEN, (token) => (/^[-\d]/.test(token) ? `"${token}"` : token)));
}

/** The text of a member of a valid JSON object, exactly as it is written, if that member is an object or an array. */
export function memberText(text: string, key: string): string | undefined {
  let [depth, previous, start] = [0, '', -1];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '{' || token === '[') {
      if (depth === 1 && JSON.parse(previous) === key) start = index;
      depth += 1;
    } else if (token === '}' || token === ']') {
      depth -= 1;
      if (depth === 1 && start >= 0) return text.slice(start, index + 1);
    }
    previous = token;
  }
  return undefined;
}

/** Returns a function that gives the next string, number, word or bracket of valid JSON. */
export function jsonTokens(text: string): () => string {
  const tokens = text.match(TOKEN) ?? [];
  let next = 0;
  return () => {
    const token = tokens[next++];
    if (token === undefined) throw new Error('the JSON text ends early');
    return token;
  };
}

/** Keys to leave out, as a tree: `true` drops a member, and an object looks inside it. */
export interface Omissions {
  readonly [key: string]: Omissions | true;
}

/**
 * A canonical form, equal for JSON texts that every parser reads alike. `text` must be valid JSON of bounded depth.
 * Spacing, string escapes and key order are dropped. Numbers stay as written, since parsers round them differently,
 * and so does the order within an object whose keys some parser could treat as equal.
 */
export function canonicalJson(text: string, omissions: Omissions = {}): string {
  const next = jsonTokens(text);

  function members(omitted: Omissions): string {
    const kept: { key: string; written: string }[] = [];
    for (let token = next(); token !== '}'; token = next()) {
      const key = JSON.parse(token) as string;
      const omission = Object.hasOwn(omitted, key) ? omitted[key] : undefined;
      const written = `${JSON.stringify(key)}:${value(next(), typeof omission === 'object' ? omission : {})}`;
      if (omission !== true) kept.push({ key, written });
    }
    const distinct = new Set(kept.map(({ key }) => foldKey(Buffer.from(key).toString()))).size === kept.length;
    if (distinct) kept.sort((one, other) => (one.key < other.key ? -1 : 1));
    return `{${kept.map(({ written }) => written).join()}}`;
  }

  function value(first: string, omitted: Omissions): string {
    if (first === '{') return members(omitted);
    if (first !== '[') return first.startsWith('"') ? JSON.stringify(JSON.parse(first)) : first;
    const items: string[] = [];
    for (let token = next(); token !== ']'; token = next()) items.push(value(token, {}));
    return `[${items.join()}]`;
  }

  return value(next(), omissions);
}
