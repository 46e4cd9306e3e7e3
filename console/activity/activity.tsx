import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActivityView } from '../../src/servers/admin/endpoints/activity.js';
import { withQuery } from '../api/client.js';
import { usePoll } from '../api/hooks.js';
import { Checkbox, Search, Select } from '../components/controls.js';
import { DECISION_NAMES } from '../components/format.js';
import { Heading } from '../components/layout.js';
import { Empty, Loaded } from '../components/states.js';
import { Chart } from './chart.js';
import { DecisionRow } from './decision-row.js';

const INITIAL_LIMIT = 50;
const MAX_LIMIT = 1000;
const WINDOWS = [
  [60, 'Last minute'],
  [900, 'Last 15 minutes'],
  [3600, 'Last hour'],
  [86_400, 'Last 24 hours'],
  [7 * 86_400, 'Last 7 days'],
] as const;

export function Activity(): VNode {
  const [actor, setActor] = useState('');
  const [action, setAction] = useState('');
  const [decision, setDecision] = useState('');
  const [window, setWindow] = useState(3600);
  const [admin, setAdmin] = useState(false);
  const [limit, setLimit] = useState(INITIAL_LIMIT);
  const [openId, setOpenId] = useState<string>();
  const [hasFocus, setHasFocus] = useState(false);
  // Polling pauses while a row is open or focused, because new rows would move it.
  const paused = hasFocus || openId !== undefined;
  const path = withQuery('/activity', { actor, action, decision, window, limit, admin: String(admin) });
  const polled = usePoll<ActivityView>(path, paused ? 0 : 5);
  if (openId && !polled.data?.decisions.some(({ id }) => id === openId)) setOpenId(undefined);

  return (
    <div class="view">
      <Heading title="Activity" lead="This instance’s decisions on proven callers, from its receipts.">
        <Select<number> label="Period" value={window} options={WINDOWS} onChange={setWindow} />
      </Heading>
      <Loaded from={polled}>
        {(data) => (
          <>
            <Chart data={data} />
            <section class="card" aria-label="Decisions">
              <div class="filters">
                <Search label="Actor" value={actor} onChange={setActor} />
                <Search label="Action" value={action} onChange={setAction} />
                <Select
                  label="Decision"
                  value={decision}
                  options={[['', 'Any decision'], ...Object.entries(DECISION_NAMES)]}
                  onChange={setDecision}
                />
                <Checkbox label="Admin requests" value={admin} onChange={setAdmin} />
                <span class="muted small end">
                  {paused ? 'Paused while you read' : 'Large digits are proven; small ones are the floor'}
                </span>
              </div>
              {data.decisions.length === 0 && (
                <Empty icon="activity" title="No decisions">
                  Nothing in this period {actor || action || decision ? 'matches the filters' : 'has been decided'}.
                </Empty>
              )}
              <ol
                class="decisions"
                onFocusIn={({ target }) => {
                  setHasFocus(target instanceof Element && target.matches(':focus-visible'));
                }}
                onFocusOut={() => {
                  setHasFocus(false);
                }}
              >
                {data.decisions.map((receipt) => (
                  <DecisionRow
                    key={receipt.id}
                    receipt={receipt}
                    open={receipt.id === openId}
                    onToggle={() => {
                      setOpenId(receipt.id === openId ? undefined : receipt.id);
                    }}
                  />
                ))}
              </ol>
              {data.decisions.length >= limit && (
                <p class="pager muted">
                  These are the newest {limit}.
                  {limit < MAX_LIMIT && (
                    <button
                      onClick={() => {
                        setLimit(Math.min(MAX_LIMIT, limit * 4));
                      }}
                    >
                      Show older
                    </button>
                  )}
                </p>
              )}
            </section>
          </>
        )}
      </Loaded>
    </div>
  );
}
