import type { ChainSpan } from '../../store/archive.js';
import type { ReceiptFields } from '../receipt.js';

/** Block n of a chain indexes the receipts after n × `BLOCK_SIZE`, so every replica cuts a chain alike. A stored format. */
export const BLOCK_SIZE = 4096;

/** What a search can ask of a receipt. A field that the receipt lacks is ''. */
export interface Row {
  at: number;
  event: string;
  actor: string;
  owner: string;
  action: string;
  decision: string;
  rule: string;
  hold: string;
  onAdminPath: boolean;
}

/** Each distinct value once, and for each row one character that stands for its value's position. */
interface Column<Value> {
  values: Value[];
  /** Empty if all rows have the same value. */
  codes: string;
}

/** The first code is a printable character, so that JSON need not escape most codes. */
const FIRST_CODE = 0x23;

export interface BlockSummary extends ChainSpan {
  /** The range of its receipts' times. A clock can go back, so these need not be the first and the last. */
  oldest: number;
  newest: number;
}

export interface Block extends BlockSummary {
  columns: { [Field in keyof Row]: Column<Row[Field]> };
}

export function blockNumberOf(seq: number): number {
  return Math.floor((seq - 1) / BLOCK_SIZE);
}

/** Cuts a span after every multiple of `size`. */
export function* cutSpan({ chain, firstSeq, lastSeq }: ChainSpan, size: number): Generator<ChainSpan> {
  for (let first = firstSeq; first <= lastSeq;) {
    const last = Math.min(lastSeq, Math.ceil(first / size) * size);
    yield { chain, firstSeq: first, lastSeq: last };
    first = last + 1;
  }
}

/** A line in a damaged file may have a value of any type. */
const textOf = (value: unknown): string => (typeof value === 'string' ? value : '');

export function rowOf(receipt: Partial<ReceiptFields>, at: number): Row {
  return {
    at,
    event: textOf(receipt.event),
    actor: textOf(receipt.actor),
    owner: textOf(receipt.owner),
    action: textOf(receipt.action),
    decision: textOf(receipt.decision),
    rule: textOf(receipt.rule),
    hold: textOf(receipt.hold),
    onAdminPath: textOf(receipt.path).startsWith('/admin/'),
  };
}

function valueAt<Value>({ values, codes }: Column<Value>, index: number): Value {
  return values[codes === '' ? 0 : codes.charCodeAt(index) - FIRST_CODE] as Value;
}

/** The row of receipt `seq`. Its `event` is '' if that receipt could not be read. */
export function rowAt({ columns, firstSeq }: Block, seq: number): Row {
  const index = seq - firstSeq;
  return {
    at: valueAt(columns.at, index),
    event: valueAt(columns.event, index),
    actor: valueAt(columns.actor, index),
    owner: valueAt(columns.owner, index),
    action: valueAt(columns.action, index),
    decision: valueAt(columns.decision, index),
    rule: valueAt(columns.rule, index),
    hold: valueAt(columns.hold, index),
    onAdminPath: valueAt(columns.onAdminPath, index),
  };
}

/** About how much memory a block takes. */
export function bytesOf({ columns }: Block): number {
  const ofValue = (value: unknown): number => (typeof value === 'string' ? 32 + value.length : 8);
  return Object.values<Column<unknown>>(columns).reduce(
    (sum, { values, codes }) => values.reduce<number>((bytes, value) => bytes + ofValue(value), sum + 2 * codes.length),
    0,
  );
}

function columnOf<Value>(rows: readonly Row[], read: (row: Row) => Value): Column<Value> {
  const codeOf = new Map<Value, number>();
  const codes = rows.map((row) => {
    const value = read(row);
    let code = codeOf.get(value);
    if (code === undefined) codeOf.set(value, (code = FIRST_CODE + codeOf.size));
    return code;
  });
  return { values: [...codeOf.keys()], codes: codeOf.size > 1 ? String.fromCharCode(...codes) : '' };
}

/** `rows` has one row for each receipt of the span, in order. */
export function newBlock(span: ChainSpan, rows: readonly Row[]): Block {
  const columns: Block['columns'] = {
    at: columnOf(rows, (row) => row.at),
    event: columnOf(rows, (row) => row.event),
    actor: columnOf(rows, (row) => row.actor),
    owner: columnOf(rows, (row) => row.owner),
    action: columnOf(rows, (row) => row.action),
    decision: columnOf(rows, (row) => row.decision),
    rule: columnOf(rows, (row) => row.rule),
    hold: columnOf(rows, (row) => row.hold),
    onAdminPath: columnOf(rows, (row) => row.onAdminPath),
  };
  const times = columns.at.values.filter((at) => at > 0);
  const newest = Math.max(0, ...times);
  return { ...span, oldest: Math.min(newest, ...times), newest, columns };
}
