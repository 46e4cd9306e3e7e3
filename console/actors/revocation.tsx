import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActorDetail } from '../../src/servers/admin/endpoints/actors.js';
import type { RevocationResult } from '../../src/servers/admin/endpoints/revocations.js';
import { useSignedIn } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { Button, TextInput } from '../components/controls.js';
import { pluralize } from '../components/format.js';
import { RelativeTime } from '../components/layout.js';
import { SafeText } from '../components/text.js';

interface DialogProps {
  actor: ActorDetail;
  onClose: () => void;
}

function effectsOf({ role, attester, waiting_holds: waiting }: ActorDetail): string[] {
  return [
    'Its name and its key are refused at once, and its open streams are closed.',
    `Its ${waiting > 0 ? pluralize(waiting, 'waiting request') : 'waiting requests'} will be rejected, as will those that are approved and not yet through.`,
    'Its channels, its signed documents and what was approved for a while all end. Its messages that are still unread in a mailbox are withdrawn.',
    role && 'Its sign-ins, passkeys and notifications end, and so do its approvals of requests that are still pending.',
    role === 'owner' && 'The overrides with which it loosened a class end, so its agents ask first again.',
    role === 'operator' && 'What it has approved for a while, accepted as a channel or signed for other actors ends.',
    attester && 'What it has attested ends, and the names that it vouches for are refused.',
    'Lifting the revocation brings none of this back.',
  ].filter((effect) => typeof effect === 'string');
}

function Revoke({ actor, onClose }: DialogProps): VNode {
  const { me } = useSignedIn();
  const [reason, setReason] = useState('');
  const { agent } = actor;
  const onDone = ({ stored, receipted }: RevocationResult): string => {
    if (!stored)
      throw new Error('It is revoked in this process only: the store cannot be written. The gateway keeps trying.');
    if (!receipted) throw new Error('It is revoked, but no receipt could be written.');
    return `Revoked ${agent}.`;
  };
  return (
    <Confirm
      title={`Revoke ${agent}?`}
      verb="Revoke"
      kind="danger"
      change={['POST', '/revoke', { agent, reason }]}
      onDone={onDone}
      onClose={onClose}
    >
      {agent === me.name && <p class="notice reject">This is you. Only another operator could let you back in.</p>}
      <ul class="effects">
        {effectsOf(actor).map((effect) => (
          <li key={effect}>{effect}</li>
        ))}
      </ul>
      <div class="row">
        <TextInput label="Reason (optional)" value={reason} onChange={setReason} />
      </div>
    </Confirm>
  );
}

function Lift({ actor: { agent, revocation }, onClose }: DialogProps): VNode {
  return (
    <Confirm
      title={`Lift the revocation of ${agent}?`}
      verb="Lift"
      change={['DELETE', `/revocations/${agent}`, { at: revocation?.at }]}
      onDone={() => `Lifted the revocation of ${agent}.`}
      onClose={onClose}
    >
      <p>
        Its name and its key count again, with its role and any relation from the config or from an operator. Nothing
        that ended with the revocation comes back.
      </p>
    </Confirm>
  );
}

export function Revocation({ actor }: { actor: ActorDetail }): VNode {
  /** The actor as it was when the dialog was opened. */
  const [seen, setSeen] = useState<ActorDetail>();
  const { revoked, revocation, last_operator: isLast } = actor;
  const Dialog = seen?.revoked ? Lift : Revoke;
  return (
    <section class="stack" aria-label="Revocation">
      <h3>Revocation</h3>
      {revocation && (
        <p>
          Revoked by {revocation.by}, <RelativeTime at={revocation.at} />. <SafeText>{revocation.reason}</SafeText>
        </p>
      )}
      {isLast ? (
        <p class="muted">
          The only operator cannot be revoked, because nobody could undo it. If its key has leaked, replace that key in
          the config.
        </p>
      ) : (
        <div class="row">
          <Button kind={revoked ? undefined : 'danger'} onPress={setSeen.bind(null, actor)}>
            {revoked ? 'Lift revocation…' : 'Revoke…'}
          </Button>
        </div>
      )}
      {seen && <Dialog actor={seen} onClose={setSeen.bind(null, undefined)} />}
    </section>
  );
}
