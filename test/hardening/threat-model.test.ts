import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const PAGE = new URL('../../docs/threat-model.md', import.meta.url);
const defended = /^## What is defended$(.*?)^## /ms.exec(readFileSync(PAGE, 'utf8'))![1]!;
const citedIn = (text: string) => [...text.matchAll(/\[([^\]]+)\]\((\.\.\/test\/[^)]+)\)/g)];

test('every defence in the threat model names a test', () => {
  const defences = defended.split(/^- /m).slice(1);
  expect(defences).not.toEqual([]);
  expect(defences.filter((defence) => citedIn(defence).length === 0)).toEqual([]);
});

test('every test that the threat model names is in the file that it links', () => {
  const missing = citedIn(defended).filter(([, name, file]) => {
    const titles = readFileSync(new URL(file!, PAGE), 'utf8').matchAll(/(?:\btest|\))\(\s*(['"])(.+?)\1,/g);
    return ![...titles].some(([, , title]) => title === name);
  });
  expect(missing.map(([link]) => link)).toEqual([]);
});
