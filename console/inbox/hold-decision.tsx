import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { HoldView } from '../../src/holds/views.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Button, Select, TextInput } from '../components/controls.js';
import { formatNeeds } from '../components/format.js';
import { ErrorNotice } from '../components/states.js';

const DURATIONS = [
  [3600, '1 hour'],
  [8 * 3600, '8 hours'],
  [86_400, '1 day'],
  [7 * 86_400, '1 week'],
  [30 * 86_400, '30 days'],
] as const;

/** Unsent notes by hold id, kept while another hold is selected. */
const drafts = new Map<string, string>();

function outcomeOf({ status, action, actor, needs }: HoldView): string {
  if (status === 'rejected') return `Rejected ${action} from ${actor}.`;
  return status === 'held'
    ? `Approved, but it still needs ${formatNeeds(needs)}.`
    : `Approved ${action} from ${actor}.`;
}

/** Approves or rejects the version of the hold that the reviewer has seen. A newer one must be acknowledged first. */
export function HoldDecision({ hold }: { hold: HoldView }): VNode {
  const { me } = useSignedIn();
  const { send, busy, error } = useAction<HoldView>();
  const [seen, setSeen] = useState(hold.version);
  const [note, setNote] = useState(drafts.get(hold.id) ?? '');
  const [seconds, setSeconds] = useState<number>(DURATIONS[0][0]);

  const isHeld = hold.status === 'held';
  const changed = isHeld && hold.version > seen;
  const canGrant = me.role === 'operator' && hold.needs.some((need) => need === 'relation' || need === 'snaft');
  const canApprove = isHeld && hold.actor !== me.name && (canGrant || hold.needs.includes('approval'));
  const inactive = busy || changed;

  const decide = (verb: 'approve' | 'reject', forSeconds?: number) => (): void => {
    const body = { version: isHeld ? seen : hold.version, note: note.trim() || undefined, for_seconds: forSeconds };
    send(['POST', `/holds/${hold.id}/${verb}`, body], (after) => {
      drafts.delete(hold.id);
      setNote('');
      setSeen(after.version);
      return outcomeOf(after);
    });
  };

  return (
    <div class="hold-decision">
      <ErrorNotice>{error}</ErrorNotice>
      {changed && !busy && (
        <p class="notice hold" role="alert">
          This hold has changed since you opened it. Read it again before you decide.
          <button
            onClick={() => {
              setSeen(hold.version);
            }}
          >
            I have read it
          </button>
        </p>
      )}
      {isHeld && !canApprove && (
        <p class="muted">
          {hold.actor === me.name
            ? 'Nobody approves their own request.'
            : `Your approval cannot stand in for ${formatNeeds(hold.needs)}.`}
        </p>
      )}
      <div class="row">
        <TextInput
          label="Note for the sender (optional)"
          value={note}
          onChange={(text) => {
            drafts.set(hold.id, text);
            setNote(text);
          }}
        />
        {canApprove && (
          <Button kind="primary" inactive={inactive} onPress={decide('approve')}>
            Approve once
          </Button>
        )}
        {canApprove && canGrant && (
          <span class="joined">
            <Button inactive={inactive} onPress={decide('approve', seconds)}>
              Approve for
            </Button>
            <Select
              label="How long to approve this action for this sender"
              value={seconds}
              options={DURATIONS}
              onChange={setSeconds}
            />
          </span>
        )}
        <Button kind="danger" inactive={inactive} onPress={decide('reject')}>
          Reject
        </Button>
      </div>
    </div>
  );
}
