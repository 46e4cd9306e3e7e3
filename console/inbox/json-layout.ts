import { isJson } from '../../src/core/text.js';

export interface Token {
  kind: 'key' | 'repeated' | 'string' | 'literal' | 'layout';
  text: string;
}

const MAX_INDENT = 16;
const TOKENS = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/gs;

/**
 * Indents JSON by changing only the whitespace between its tokens. Parsing and printing it again would drop a repeated
 * key and round a long number, so the reviewer would approve something other than what the agent gets.
 */
export function layOutJson(text: string): Token[] | undefined {
  if (!isJson(text)) return undefined;
  const words = text.match(TOKENS) ?? [];
  const keysByDepth: Set<string>[] = [];
  const newLine = (): string => `\n${'  '.repeat(Math.min(keysByDepth.length, MAX_INDENT))}`;

  return words.map((word, index): Token => {
    const [before = '', after = ''] = [words[index - 1], words[index + 1]];
    if (word === '{' || word === '[') {
      keysByDepth.push(new Set());
      return { kind: 'layout', text: after === '}' || after === ']' ? word : word + newLine() };
    }
    if (word === '}' || word === ']') {
      keysByDepth.pop();
      return { kind: 'layout', text: before === '{' || before === '[' ? word : newLine() + word };
    }
    if (word === ',' || word === ':') return { kind: 'layout', text: word + (word === ',' ? newLine() : ' ') };
    if (after !== ':') return { kind: word.startsWith('"') ? 'string' : 'literal', text: word };
    const [key, siblings] = [JSON.parse(word) as string, keysByDepth.at(-1)];
    const kind = siblings?.has(key) ? 'repeated' : 'key';
    siblings?.add(key);
    return { kind, text: word };
  });
}
