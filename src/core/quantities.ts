import { InputError } from './input-error.js';
import { quoted } from './text.js';

function unitTable(entries: [spellings: string, factor: number][]): ReadonlyMap<string, number> {
  return new Map(entries.flatMap(([spellings, factor]) => spellings.split('|').map((unit) => [unit, factor])));
}

const SECONDS = unitTable([
  ['ms|millisecond|milliseconds', 0.001],
  ['|s|sec|secs|second|seconds', 1],
  ['m|min|mins|minute|minutes', 60],
  ['h|hr|hrs|hour|hours', 3600],
  ['d|day|days', 86_400],
  ['w|week|weeks', 604_800],
]);

const BYTES = unitTable([
  ['|b|byte|bytes', 1],
  ['kb', 1e3],
  ['mb', 1e6],
  ['gb', 1e9],
  ['ki|kib', 2 ** 10],
  ['mi|mib', 2 ** 20],
  ['gi|gib', 2 ** 30],
]);

function parseWithUnit(value: string | number, units: ReadonlyMap<string, number>): number | undefined {
  const [, amount, unit] = /^(\d{1,15}(?:\.\d+)?)\s*([a-z]*)$/.exec(String(value).trim().toLowerCase()) ?? [];
  const factor = unit === undefined ? undefined : units.get(unit);
  return factor === undefined ? undefined : Number(amount) * factor;
}

function throwInvalid(value: string | number, hint: string): never {
  throw new InputError(`${quoted(String(value))} is not ${hint}`);
}

/** Parses `90`, `90s`, `15 min`, `72h` and the like into seconds. */
export function parseDuration(value: string | number): number {
  return (
    parseWithUnit(value, SECONDS) ??
    throwInvalid(value, 'a duration: write seconds, or one number and a unit, as in 90s, 15m or 72h')
  );
}

/** In the largest unit that divides it: `1d`, `90m`. */
export function formatDuration(seconds: number): string {
  const unit = ['d', 'h', 'm'].find((name) => seconds % parseDuration(`1${name}`) === 0) ?? 's';
  return `${seconds / parseDuration(`1${unit}`)}${unit}`;
}

export function parseBytes(value: string | number): number {
  return Math.floor(
    parseWithUnit(value, BYTES) ??
      throwInvalid(value, 'a size: write bytes, or a number and a unit, as in 64KiB or 1MiB'),
  );
}

export interface Rate {
  count: number;
  seconds: number;
}

/** Parses `100/hour`, `5 per minute` or `20/10s`. */
export function parseRate(text: string): Rate {
  const [, count, period = ''] = /^(\d{1,15})\s*(?:\/|per\s)\s*(\S.*)$/i.exec(text.trim()) ?? [];
  const seconds = parseWithUnit(/^\d/.test(period) ? period : `1${period}`, SECONDS) ?? 0;
  if (Number(count) >= 1 && seconds >= 1) return { count: Number(count), seconds };
  throw new InputError(`${quoted(text)} is not a rate: write a count and a period of a second or more, as in 100/hour`);
}

const ISO_INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?$/;

/**
 * Parses Unix seconds or ISO 8601 into milliseconds since the epoch. A date alone is midnight UTC.
 * A time without a zone, or a date such as 01/02/2031, is ambiguous and is refused.
 */
export function parseInstant(value: string | number): number {
  const text = String(value).trim().toUpperCase();
  if (/^\d{9,11}$/.test(text)) return Number(text) * 1000;
  const [, date = '', time = '00:00', zone = 'Z'] = ISO_INSTANT.exec(text) ?? [];
  const offset = /^[A-Z]/.test(zone) ? 'Z' : `${zone.slice(0, 3)}:${zone.slice(3).replace(':', '') || '00'}`;
  const instant = Date.parse(`${date}T${time}${offset}`);
  // Date.parse rolls 30 February over into March.
  if (!Number.isNaN(instant) && isoTime(Date.parse(date)).startsWith(date)) return instant;
  throw new InputError(
    `${quoted(String(value))} is not a moment in time: write it with its zone, as in 2031-01-01T00:00:00Z, or as 2031-01-01`,
  );
}

/** As `parseInstant`, but a duration with a unit, such as `24h`, is that long ago. */
export function parsePastInstant(text: string): number {
  return /^[\d.]+\s*[a-z]+$/i.test(text.trim()) ? Date.now() - parseDuration(text) * 1000 : parseInstant(text);
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

export function unixSeconds(milliseconds: number = Date.now()): number {
  return Math.floor(milliseconds / 1000);
}
