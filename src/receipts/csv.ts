import { printable } from '../core/text.js';
import type { ListedReceipt } from './listed.js';

export const CSV_COLUMNS = [
  'id',
  'at',
  'event',
  'step',
  'actor',
  'owner',
  'action',
  'decision',
  'code',
  'explanation',
  'rule',
  'needs',
  'shown',
  'hold',
  'by',
  'note',
  'service',
  'method',
  'path',
  'operation',
  'recipient',
  'class',
  'tier',
  'mode',
  'posture',
  'floor',
  'trace_id',
  'body_sha256',
  'policy',
  'detail',
] as const satisfies readonly (keyof ListedReceipt)[];

/** For csv-stringify. It puts an apostrophe before a cell that a spreadsheet would run as a formula. */
export const CSV_OPTIONS = { escape_formulas: true, quoted_string: true, record_delimiter: 'windows' } as const;

/** Without it, Excel does not read the file as UTF-8. */
export const BYTE_ORDER_MARK = '\ufeff';

/** Where the decimal mark is a comma, Excel splits a line at each semicolon, even within these quotes. */
const SEMICOLON_BEFORE_FORMULA = /;(?=[\s"]*[=+\-@＝＋－＠])/g;

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.join(' ');
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A spreadsheet may trim a cell before it looks for a formula, so no cell starts with a space. */
function cellOf(value: unknown): string | undefined {
  return value === undefined ? undefined : printable(textOf(value)).trimStart().replace(SEMICOLON_BEFORE_FORMULA, ";'");
}

export function csvRow(receipt: ListedReceipt): (string | undefined)[] {
  return CSV_COLUMNS.map((column) => cellOf(receipt[column]));
}
