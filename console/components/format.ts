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
export const formatNeeds = (needs: readonly Need[]): string => LIST.format(needs.map((need) => NEED_NAMES[need]));
export const pluralize = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatDuration(seconds: number): string {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export function formatRelative(iso: string): string {
  const seconds = (Date.now() - Date.parse(iso)) / 1000;
  if (Math.abs(seconds) < 5) return 'just now';
  return seconds > 0 ? `${formatDuration(seconds)} ago` : `in ${formatDuration(-seconds)}`;
}
