import { printable } from '../core/text.js';

// Commands print through this module, which escapes control characters, so that a caller's text cannot send escape
// codes to the terminal or forge a line.

type Cell = string | number | readonly string[] | null | undefined;
/** Values by label: the lines of `printFields`, or one row of `printTable`. */
export type Fields = Record<string, Cell>;

const asLines = (lines: readonly string[]): string => lines.map((line) => `${printable(line)}\n`).join('');

export function print(...lines: string[]): void {
  process.stdout.write(asLines(lines));
}

export function warn(...lines: string[]): void {
  process.stderr.write(asLines(lines));
}

function jsonEscape(character: string): string {
  if (printable(character) === character) return character;
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Also escapes C1 controls and bidirectional marks, which JSON.stringify does not. The value is unchanged. */
export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[^ -~\n]/gu, jsonEscape)}\n`);
}

/** Prints `data` with --json, and otherwise calls `printText`. */
export function show({ json }: { json?: boolean }, data: unknown, printText: () => void): void {
  if (json) printJson(data);
  else printText();
}

function cellText(cell: Cell): string {
  return printable(typeof cell === 'object' && cell !== null ? cell.join(',') : String(cell ?? '')) || '-';
}

function printAligned(rows: readonly string[][]): void {
  const widths = rows.reduce<number[]>(
    (widest, row) => row.map((text, at) => Math.max(text.length, widest[at] ?? 0)),
    [],
  );
  for (const row of rows)
    print(
      row
        .map((text, at) => text.padEnd(widths[at] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

/** Takes the column titles from the first row. */
export function printTable(rows: readonly Fields[], whenEmpty = 'None.'): void {
  const titles = Object.keys(rows[0] ?? {}).map((title) => title.toUpperCase());
  if (rows.length === 0) print(whenEmpty);
  else printAligned([titles, ...rows.map((row) => Object.values(row).map(cellText))]);
}

/** Prints one field per line, and skips undefined fields. */
export function printFields(fields: Fields): void {
  const given = Object.entries(fields).filter(([, cell]) => cell !== undefined);
  printAligned(given.map(([label, cell]) => [label, cellText(cell)]));
}

export function asText(body: unknown): string {
  return typeof body === 'string' ? body : JSON.stringify(body ?? null);
}

export function formatTime(time: string | undefined): string | undefined {
  return time?.replace(/\.\d+Z$/, 'Z');
}
