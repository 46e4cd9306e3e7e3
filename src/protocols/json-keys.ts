import { badRequest } from '../core/refusal.js';

/** An object's keys as written, repeats included, which `JSON.parse` hides. */
export interface KeyListing {
  keys: string[];
  /** The listings of the values that are objects, by key. Arrays are not entered. */
  children: Map<string, KeyListing>;
}

const [QUOTE, COMMA, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('",\\[]{}');

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes += 1;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

function keyBetween(text: string, start: number, end: number): string {
  const written = text.slice(start + 1, end);
  return written.includes('\\') ? (JSON.parse(`"${written}"`) as string) : written;
}

/**
 * Lists the keys of a JSON object, and of the objects within it down to `listedDepth`, in one pass.
 * It does not validate: the result means something only if `JSON.parse` accepts the same text.
 * Run it before `JSON.parse`, because it refuses deep nesting before anything is built from it.
 */
export function scanKeys(text: string, maxDepth: number, listedDepth: number): KeyListing {
  const root: KeyListing = { keys: [], children: new Map() };
  const open: (KeyListing | undefined)[] = [];
  let expectsKey = false;
  for (let at = 0; at < text.length; at += 1) {
    const character = text.charCodeAt(at);
    if (character === QUOTE) {
      const end = endOfString(text, at);
      if (expectsKey) open.at(-1)?.keys.push(keyBetween(text, at, end));
      expectsKey = false;
      at = end;
    } else if (character === COMMA) {
      expectsKey = true;
    } else if (character === CLOSE_OBJECT || character === CLOSE_ARRAY) {
      open.pop();
    } else if (character === OPEN_OBJECT || character === OPEN_ARRAY) {
      if (open.length >= maxDepth) throw badRequest(`The JSON body nests deeper than ${maxDepth} levels.`);
      expectsKey = character === OPEN_OBJECT;
      const parent = open.at(-1);
      let listing = expectsKey && open.length === 0 ? root : undefined;
      if (expectsKey && parent && open.length < listedDepth) {
        listing = { keys: [], children: new Map() };
        parent.children.set(parent.keys.at(-1) ?? '', listing);
      }
      open.push(listing);
    }
  }
  return root;
}
