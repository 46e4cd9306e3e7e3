import { printable } from '../core/text.js';

// Commands print through this module, which escapes control characters, so that a caller's text cannot send escape
// codes to the terminal or forge a line.

type Cell = string | number | readonly string[] | null | undefined;
/** Values by label: the lines of `fieldList`, or one row of `table`. */
export type Fields = Record<string, Cell>;

/** One line or several. `false` and `undefined` stand for a line that is left out. */
export type Lines = string | false | undefined | readonly Lines[];

function escaped(lines: Lines): string {
  if (typeof lines === 'string') return `${printable(lines)}\n`;
  return lines ? lines.map(escaped).join('') : '';
}

export function print(...lines: Lines[]): void {
  process.stdout.write(escaped(lines));
}

export function warn(...lines: Lines[]): void {
  process.stderr.write(escaped(lines));
}

function jsonEscape(character: string): string {
  if (printable(character) === character) return character;
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Also escapes C1 controls and bidirectional marks, which JSON.stringify does not. The value is unchanged. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(/[^ -~\n]/gu, jsonEscape);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${safeJson(value, 2)}\n`);
}

/** Prints `data` with --json, and otherwise the lines of `format`. */
export function show({ json }: { json?: boolean }, data: unknown, format: () => Lines): void {
  if (json) printJson(data);
  else print(format());
}

function cellText(cell: Cell): string {
  return printable(typeof cell === 'object' && cell !== null ? cell.join(',') : String(cell ?? '')) || '-';
}

function aligned(rows: readonly string[][]): string[] {
  const widthOf = (column: number): number =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  const padded = (text: string, column: number): string => text.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(padded).join('  ').trimEnd());
}

/** Takes the column titles from the first row. */
export function table(rows: readonly Fields[], whenEmpty = 'None.'): Lines {
  const titles = Object.keys(rows[0] ?? {}).map((title) => title.toUpperCase());
  return rows.length === 0 ? whenEmpty : aligned([titles, ...rows.map((row) => Object.values(row).map(cellText))]);
}

/** One field per line, without the undefined ones. */
export function fieldList(fields: Fields): Lines {
  const given = Object.entries(fields).filter(([, cell]) => cell !== undefined);
  return aligned(given.map(([label, cell]) => [label, cellText(cell)]));
}

export function asText(body: unknown): string {
  return typeof body === 'string' ? body : JSON.stringify(body ?? null);
}

export function formatTime(time: string | undefined): string | undefined {
  return time?.replace(/\.\d+Z$/, 'Z');
}

export function formatVerifications(verifications?: readonly { channel: string; controls: string }[]): Cell {
  return verifications?.map(({ channel, controls }) => `${channel}:${controls}`);
}
