import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { grantableNeeds } from '../../src/holds/grant-scope.js';
import type { HoldView } from '../../src/holds/views.js';
import type { DecidedHold, Verb } from '../../src/servers/admin/endpoints/hold-decisions.js';
import type { HoldForReview } from '../../src/servers/admin/endpoints/holds.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { Button, TextInput } from '../components/controls.js';
import { formatNeeds, pluralize } from '../components/format.js';
import { ErrorNotice } from '../components/states.js';
import { Grant } from './grant.js';

/** Unsent notes by hold id, kept while another hold is open. */
const drafts = new Map<string, string>();

/** What a person decides on. Another person's approval changes a hold's version, but not this. */
function questionOf({ action, classes, needs, rule, reason, shown, approvals_needed }: HoldView): string {
  return JSON.stringify([action, classes, needs, rule, reason, shown, approvals_needed]);
}

function outcomeOf(hold: DecidedHold): string {
  const { status, action, actor, needs, warning = '', agreed_by: agreed = [], approvals_needed: needed = 0 } = hold;
  if (status === 'rejected') return `Rejected ${action} from ${actor}.`;
  if (status !== 'held') return `Approved ${action} from ${actor}. ${warning}`;
  if (agreed.length < needed) return `You have agreed. It needs ${pluralize(needed - agreed.length, 'more approval')}.`;
  return `Approved, but it still needs ${formatNeeds(needs)}.`;
}

function whyNotApprove({ actor, needs, agreed_by: agreed }: HoldView, name: HoldView['actor']): string {
  if (actor === name) return 'Nobody approves their own request.';
  return agreed?.includes(name) ? 'You have agreed.' : `Your approval cannot stand in for ${formatNeeds(needs)}.`;
}

/** Approves or rejects the hold as the reviewer has seen it. A change to what it asks must be acknowledged first. */
export function HoldDecision({ hold }: { hold: HoldForReview }): VNode {
  const { me } = useSignedIn();
  const { send, busy, error } = useAction<DecidedHold>();
  const [seen, setSeen] = useState({ version: hold.version, question: questionOf(hold) });
  const [note, setNote] = useState(drafts.get(hold.id) ?? '');
  const [dialog, setDialog] = useState<{ kind: 'grant' | 'stop'; hold: HoldView }>();

  const isHeld = hold.status === 'held';
  const changed = isHeld && hold.version > seen.version && questionOf(hold) !== seen.question;
  const canApprove = hold.can_approve.includes(me.name);
  const canGrant = canApprove && me.role === 'operator' && grantableNeeds(hold.needs).length > 0;
  const inactive = busy || changed;
  const trimmedNote = note.trim() || undefined;

  const acknowledge = (read: HoldView): void => {
    setSeen({ version: read.version, question: questionOf(read) });
  };
  const onDone = (after: DecidedHold): string => {
    drafts.delete(hold.id);
    setNote('');
    acknowledge(after);
    return outcomeOf(after);
  };
  const decide = (verb: Verb) => (): void => {
    send(['POST', `/holds/${hold.id}/${verb}`, { version: hold.version, note: trimmedNote }], onDone);
  };
  const ask = (kind: 'grant' | 'stop') => (): void => {
    setDialog({ kind, hold });
  };
  const onClose = (): void => {
    setDialog(undefined);
  };

  return (
    <div class="hold-decision">
      <ErrorNotice>{error}</ErrorNotice>
      {changed && !busy && (
        <p class="notice hold" role="alert">
          This hold has changed since you opened it. Read it again before you decide.
          <Button onPress={acknowledge.bind(null, hold)}>I have read it</Button>
        </p>
      )}
      {isHeld && !canApprove && <p class="muted">{whyNotApprove(hold, me.name)}</p>}
      {isHeld && (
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
          {canGrant && (
            <Button inactive={inactive} onPress={ask('grant')}>
              For a while…
            </Button>
          )}
          <Button kind="danger" inactive={inactive} onPress={canApprove ? decide('reject') : ask('stop')}>
            Reject
          </Button>
        </div>
      )}
      {hold.status === 'released' && (
        <div class="row">
          <p class="muted grow">{hold.pass ? 'Its sender can now make this call once.' : 'It has yet to arrive.'}</p>
          <Button kind="danger" onPress={ask('stop')}>
            Stop it…
          </Button>
        </div>
      )}
      {dialog?.kind === 'grant' && <Grant hold={dialog.hold} note={trimmedNote} onDone={onDone} onClose={onClose} />}
      {dialog?.kind === 'stop' && (
        <Confirm
          title={`Reject ${hold.action} from ${hold.actor}?`}
          verb="Reject"
          kind="danger"
          change={['POST', `/holds/${hold.id}/reject`, { note: trimmedNote }]}
          onDone={onDone}
          onClose={onClose}
        >
          <p>
            It will not go through, whoever has approved it.
            {hold.attempts > 0 && ' The agent may already have acted on an attempt that it did not answer.'}
          </p>
        </Confirm>
      )}
    </div>
  );
}
