import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';

/** The documents of the first YAML example on a page of docs/ that contains `words`. */
export function exampleIn(page: string, words: string): any[] {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  const example = [...text.matchAll(/```yaml\n(.*?)```/gs)].find(([, yaml]) => yaml!.includes(words));
  if (!example) throw new Error(`${page} has no example with ${words}`);
  return parseAllDocuments(example[1]!).map((document) => document.toJS());
}
