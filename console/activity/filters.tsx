import type { VNode } from 'preact';
import { useSignedIn } from '../api/hooks.js';
import { Checkbox, Search as SearchBox, Select } from '../components/controls.js';
import { DECISION_NAMES } from '../components/format.js';
import { changeSearch, EVENT_CHOICES, PERIODS, type Search } from './search.js';

/** As a `datetime-local` input has it: in the browser's time zone, without naming the zone. */
function localTime(iso: string): string {
  const time = new Date(iso);
  if (Number.isNaN(time.getTime())) return '';
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function TimeInput({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (iso: string) => void;
}): VNode {
  return (
    <label class="time-input">
      {label}
      <input
        type="datetime-local"
        min="1970-01-02T00:00"
        max="9999-12-30T00:00"
        value={localTime(value)}
        onChange={({ currentTarget }) => {
          // A year is typed digit by digit, and is out of range until it is whole.
          if (currentTarget.validity.valid)
            onChange(currentTarget.value && new Date(currentTarget.value).toISOString());
        }}
      />
    </label>
  );
}

export function Filters({ search }: { search: Search }): VNode {
  const isOperator = useSignedIn().me.role === 'operator';
  const field = (name: keyof Search): { value: string; onChange: (value: string) => void } => ({
    value: search[name],
    onChange: (value) => {
      changeSearch(name, value);
    },
  });
  return (
    <div class="card filters" role="search" aria-label="Receipts">
      <Select label="Period" options={PERIODS} {...field('period')} />
      {search.period === 'between' && (
        <>
          <TimeInput label="From" {...field('since')} />
          <TimeInput label="Until" {...field('until')} />
        </>
      )}
      <Select label="Kind" options={EVENT_CHOICES} {...field('event')} />
      <SearchBox label="Actor" {...field('actor')} />
      <SearchBox label="Action" {...field('action')} />
      <SearchBox label="Rule" {...field('rule')} />
      <Select
        label="Decision"
        options={[['', 'Any decision'], ...Object.entries(DECISION_NAMES)]}
        {...field('decision')}
      />
      {isOperator && (
        <Checkbox
          label="Admin requests"
          value={search.admin === 'true'}
          onChange={(checked) => {
            changeSearch('admin', String(checked));
          }}
        />
      )}
    </div>
  );
}
