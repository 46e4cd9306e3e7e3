import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const PAGE = new URL('../DEFENCES.md', import.meta.url);
const defended = readFileSync(PAGE, 'utf8');
const citedIn = (text: string) => [...text.matchAll(/\[([^\]]+)\]\(([^)]+\.test\.ts)\)/g)];

test('every defence names a test', () => {
  const defences = defended.split(/^- /m).slice(1);
  expect(defences).not.toEqual([]);
  expect(defences.filter((defence) => citedIn(defence).length === 0)).toEqual([]);
});

test('every test that a defence names is in the file that it links', () => {
  const missing = citedIn(defended).filter(([, name, file]) => {
    const titles = readFileSync(new URL(file!, PAGE), 'utf8').matchAll(/(?:\btest|\bit|\))\(\s*(['"])(.+?)\1,/g);
    return ![...titles].some(([, , title]) => title === name);
  });
  expect(missing.map(([link]) => link)).toEqual([]);
});
