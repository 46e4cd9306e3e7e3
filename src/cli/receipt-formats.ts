import { stringify } from 'csv-stringify/sync';
import { printable } from '../core/text.js';
import { formatShown } from '../policy/shown-text.js';
import { BYTE_ORDER_MARK, CSV_COLUMNS, CSV_OPTIONS, csvRow } from '../receipts/csv.js';
import type { ListedReceipt } from '../receipts/listed.js';
import { formatTime, safeJson } from './output.js';

/** Turns receipts into text, some at a time, so that no list is ever in memory whole. */
export interface ReceiptFormat {
  start?: string;
  some(receipts: readonly ListedReceipt[]): string;
  end?(unreadable: number): string;
}

function cellsOf(receipt: ListedReceipt): Record<string, string | number | undefined> {
  const { id, seq, at, event, step, decision, actor, action, posture, floor, code, hold, service, rule, shown } =
    receipt;
  const { explanation } = receipt;
  const detail = [
    explanation,
    code && `[${code}]`,
    rule && !explanation.includes(rule) && `(${rule})`,
    service && `at ${service}`,
    hold,
    shown && formatShown(shown),
  ];
  const chain = id.slice(0, id.indexOf('-'));
  const outcome = step ?? decision;
  return {
    chain,
    seq,
    time: formatTime(at),
    event,
    outcome,
    actor,
    action,
    posture,
    floor,
    detail: detail.filter(Boolean).join(' '),
  };
}

/** A column widens when a longer value comes, because the lines above it are printed already. */
export function tableFormat(severalChains: boolean): ReceiptFormat {
  const widths: number[] = [];
  const firstColumn = severalChains ? 0 : 1;
  return {
    some(receipts) {
      const records = receipts.map(cellsOf);
      const rows = records.map((cells) => Object.values(cells).map((cell) => printable(String(cell ?? '')) || '-'));
      if (widths.length === 0) rows.unshift(Object.keys(records[0] ?? {}).map((title) => title.toUpperCase()));
      for (const row of rows)
        row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
      const lineOf = (row: string[]): string =>
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .slice(firstColumn)
          .join('  ')
          .trimEnd();
      return rows.map((row) => `${lineOf(row)}\n`).join('');
    },
    end: () => (widths.length === 0 ? 'No receipts.\n' : ''),
  };
}

/** One JSON document, with each receipt on a line of its own. */
export function jsonFormat(): ReceiptFormat {
  let count = 0;
  return {
    start: '{\n  "receipts": [',
    some: (receipts) => receipts.map((receipt) => `${count++ > 0 ? ',' : ''}\n    ${safeJson(receipt)}`).join(''),
    end: (unreadable) => `\n  ],\n  "unreadable": ${unreadable}\n}\n`,
  };
}

export const EXPORT_FORMATS = {
  jsonl: { some: (receipts) => receipts.map((receipt) => `${safeJson(receipt)}\n`).join('') },
  csv: {
    start: BYTE_ORDER_MARK + stringify([CSV_COLUMNS], CSV_OPTIONS),
    some: (receipts) => stringify(receipts.map(csvRow), CSV_OPTIONS),
  },
} satisfies Record<string, ReceiptFormat>;
