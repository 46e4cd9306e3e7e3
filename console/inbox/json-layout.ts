import { isJson } from '../../src/core/text.js';

export interface Token {
  kind: 'key' | 'repeated' | 'string' | 'literal' | 'layout';
  text: string;
}

const MAX_INDENT = 16;
const TOKENS = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/gs;

/**
 * Indents JSON token by token. Parsing and printing it again would drop a repeated key and round a long number, so the
 * reviewer would approve something other than what the agent gets.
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

/** A token without its escapes. The page must then show where it begins and ends, since it may hold quotes and lines. */
export function unescaped({ kind, text }: Token): string {
  return kind !== 'layout' && text.startsWith('"') && text.includes('\\') ? `"${JSON.parse(text) as string}"` : text;
}

/** A form's fields, one to a line, with their names and values as JSON strings. */
export function layOutForm(text: string): Token[] {
  const names = new Set<string>();
  return [...new URLSearchParams(`&${text}`)].flatMap(([name, value]): Token[] => {
    const kind = names.has(name) && !name.endsWith('[]') ? 'repeated' : 'key';
    const lineBreak = names.size > 0 ? '\n' : '';
    names.add(name);
    return [
      { kind: 'layout', text: lineBreak },
      { kind, text: JSON.stringify(name) },
      { kind: 'layout', text: ' = ' },
      { kind: 'string', text: JSON.stringify(value) },
    ];
  });
}
