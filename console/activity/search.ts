import { type AddressChanges, changeAddress, useAddress } from '../api/address.js';

export const PERIODS = [
  ['1m', 'Last minute'],
  ['15m', 'Last 15 minutes'],
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['all', 'All time'],
  ['between', 'Between two times'],
] as const;

export const EVENT_CHOICES = [
  ['decision', 'Decisions'],
  ['hold', 'Steps of holds'],
  ['evidence', 'Changes'],
  ['any', 'All receipts'],
] as const;

const DEFAULTS = {
  period: '1h',
  since: '',
  until: '',
  actor: '',
  action: '',
  rule: '',
  decision: '',
  event: 'decision',
  admin: 'false',
};

/** What the person searches for. Each field is a parameter of the address, and times are in ISO 8601. */
export type Search = typeof DEFAULTS;

export function useSearch(): Search {
  const { parameters } = useAddress();
  const search = { ...DEFAULTS };
  for (const name of Object.keys(search) as (keyof Search)[]) search[name] = parameters.get(name) ?? search[name];
  return PERIODS.some(([period]) => period === search.period) ? search : { ...search, period: DEFAULTS.period };
}

/** A new search starts at its first page, with no row open. */
export function changeSearch(name: keyof Search, value: string): void {
  changeAddress({ [name]: value === DEFAULTS[name] ? '' : value, after: '', open: '', as_of: '' });
}

/** The part of the admin API's query that does not concern time. */
export function filtersOf({ actor, action, rule, decision, event, admin }: Search): AddressChanges {
  return { actor, action, rule, decision, event, admin };
}

/** `asOf` ends a period that would otherwise reach to the present. */
export function periodOf({ period, since, until }: Search, asOf: string | undefined): AddressChanges {
  const beginning = new Date(0).toISOString();
  if (period === 'between') return { since: since || beginning, until: until || asOf };
  return period === 'all' ? { since: beginning, until: asOf } : { window: period, until: asOf };
}
