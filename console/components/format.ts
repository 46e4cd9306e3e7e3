import type { Tier } from '../../src/policy/autonomy.js';
import type { Decision, Need } from '../../src/policy/verdict.js';

export const DECISIONS = ['admit', 'hold', 'reject'] as const;
export const DECISION_NAMES: Record<Decision, string> = { admit: 'Admitted', hold: 'Held', reject: 'Rejected' };

export const TIER_NAMES: Record<Tier, string> = {
  act_and_tell: 'Act and tell',
  act_and_report: 'Act and report',
  ask_first: 'Ask first',
  never: 'Never',
};

const NEED_NAMES: Record<Need, string> = {
  approval: 'approval',
  relation: 'a relation',
  snaft: 'a SNAFT channel',
  lane: 'a timing lane',
  airlock: 'an Airlock attestation',
};

const COUNT = new Intl.NumberFormat('en');
const LIST = new Intl.ListFormat('en');
const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export const formatCount = (count: number): string => COUNT.format(count);
export const formatDateTime = (iso: string): string => DATE_TIME.format(new Date(iso));
export const formatList = (items: readonly string[]): string => LIST.format(items);
export const formatNeeds = (needs: readonly Need[]): string => LIST.format(needs.map((need) => NEED_NAMES[need]));
export const pluralize = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Rounded to the smaller of its two largest units: `1 h 50 min`, `2 days 3 h`. */
export function formatDuration(seconds: number): string {
  const withRest = (whole: string, rest: number, unit: string): string =>
    rest > 0 ? `${whole} ${rest} ${unit}` : whole;
  const [minutes, hours] = [Math.round(seconds / 60), Math.round(seconds / 3600)];
  if (Math.round(seconds) < 60) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 24 * 60) return withRest(`${Math.floor(minutes / 60)} h`, minutes % 60, 'min');
  return withRest(pluralize(Math.floor(hours / 24), 'day'), hours % 24, 'h');
}

export function formatRelative(iso: string): string {
  const seconds = (Date.now() - Date.parse(iso)) / 1000;
  if (Math.abs(seconds) < 5) return 'just now';
  return seconds > 0 ? `${formatDuration(seconds)} ago` : `in ${formatDuration(-seconds)}`;
}
