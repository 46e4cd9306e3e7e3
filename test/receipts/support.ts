import { expect } from 'vitest';
import { operator } from '../support/actors.js';
import type { Rig } from '../support/rig.js';

/** Writes receipts through a running gateway's committer, 100 to a batch. */
export async function writeReceipts(rig: Rig, count: number, fieldsOf: (index: number) => object) {
  const usual = { event: 'decision', decision: 'admit', method: 'POST', path: '/x' };
  for (let start = 0; start < count; start += 100) {
    const length = Math.min(100, count - start);
    const receipts: any = Array.from({ length }, (_, offset) => ({ ...usual, ...fieldsOf(start + offset) }));
    await rig.gateway!.services.committer.commit({ receipts });
  }
}

/** Every page of a search. */
export async function searchAll(rig: Rig, query: string, who = operator) {
  const found: any[] = [];
  for (let after = ''; ;) {
    const { status, text, json } = await rig.admin('GET', `/receipts?${query}${after}`, undefined, who);
    expect(status, text).toBe(200);
    found.push(...json.receipts);
    if (!json.next) return found;
    after = `&after=${json.next}`;
  }
}

/** RFC 4180, as records by column name. */
export function parseCsv(text: string) {
  const [titles, ...rows] = text
    .replace(/^\ufeff/, '')
    .trimEnd()
    .split('\r\n')
    .map((line) =>
      [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,"]*)),/g)].map(
        ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain,
      ),
    );
  return rows.map((row) => Object.fromEntries(titles!.map((title, column) => [title, row[column]])));
}
