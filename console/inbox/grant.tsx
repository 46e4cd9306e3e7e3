import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { grantableNeeds, isReleasedByGrant } from '../../src/holds/grant-scope.js';
import type { HoldView } from '../../src/holds/views.js';
import type { DecidedHold } from '../../src/servers/admin/endpoints/hold-decisions.js';
import { linkTo } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { Select } from '../components/controls.js';
import { formatNeeds, pluralize } from '../components/format.js';
import { Loaded } from '../components/states.js';

const DURATIONS = [
  [3600, '1 hour'],
  [8 * 3600, '8 hours'],
  [86_400, '1 day'],
  [7 * 86_400, '1 week'],
  [30 * 86_400, '30 days'],
] as const;

interface GrantProps {
  /** As it was when the person asked for this. */
  hold: HoldView;
  note: string | undefined;
  onDone: (hold: DecidedHold) => string;
  onClose: () => void;
}

/** Approves a hold for a while, after saying what else that lets through. */
export function Grant({ hold, note, onDone, onClose }: GrantProps): VNode {
  const { id, version, actor, action, recipient, needs } = hold;
  const [seconds, setSeconds] = useState<number>(DURATIONS[0][0]);
  const filter = { actor, action };
  const alike = usePoll<{ holds: HoldView[]; next?: string }>(
    withQuery('/holds', { ...filter, status: 'held', limit: 1000 }),
    3,
  );
  return (
    <Confirm
      title={`Approve ${action} from ${actor} for a while?`}
      verb="Approve"
      ready={alike.data !== undefined}
      change={['POST', `/holds/${id}/approve`, { version, note, for_seconds: seconds }]}
      onDone={onDone}
      onClose={onClose}
    >
      <p class="row">
        For <Select label="How long" value={seconds} options={DURATIONS} onChange={setSeconds} />
      </p>
      <ul class="effects">
        <li>This request is approved.</li>
        <li>
          For that time, {actor} may send any {action} to {recipient} without {formatNeeds(grantableNeeds(needs))}.
          {needs.includes('approval') && ' Each will still ask for an approval.'}
        </li>
        <Loaded from={alike}>
          {({ holds, next }) => {
            const count = holds.filter((other) => other.id !== id && isReleasedByGrant(hold, other)).length;
            if (count === 0 && !next) return <li>None of its other waiting requests is released.</li>;
            return (
              <li>
                <b>
                  It also releases {next && 'at least '}
                  {pluralize(count, 'other waiting request')} at once.
                </b>{' '}
                <a href={linkTo('inbox', filter)} onClick={onClose}>
                  See them first
                </a>
              </li>
            );
          }}
        </Loaded>
      </ul>
    </Confirm>
  );
}
