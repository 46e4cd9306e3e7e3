import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActorView } from '../../src/servers/admin/endpoints/actors.js';
import type { RevocationResult } from '../../src/servers/admin/endpoints/revocations.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Button, Checkbox, TextInput } from '../components/controls.js';
import { ErrorNotice } from '../components/states.js';

export function Revocation({ actor: { agent, revoked } }: { actor: ActorView }): VNode {
  const { me } = useSignedIn();
  const { send, busy, error } = useAction<RevocationResult>();
  const [reason, setReason] = useState('');
  const [confirmed, setConfirmed] = useState(false);

  const revoke = (): void => {
    send(['POST', '/revoke', { agent, reason }], ({ stored, receipted }) => {
      setConfirmed(false);
      if (!stored)
        throw new Error('It is revoked in this process only: the store cannot be written. The gateway keeps trying.');
      if (!receipted) throw new Error('It is revoked, but no receipt could be written.');
      return `Revoked ${agent}.`;
    });
  };
  const lift = (): void => {
    send(['DELETE', `/revocations/${agent}`], () => `Lifted the revocation of ${agent}.`);
  };

  return (
    <section class="stack" aria-label="Revocation">
      <h3>Revocation</h3>
      <p class="muted">
        {revoked
          ? 'Its name and key are barred. Lifting that brings back nothing that ended with it.'
          : 'Bars its name and key at once, and ends its holds, channels and granted relations.'}
        {agent === me.name && <b> This is you: you would be locked out.</b>}
      </p>
      <div class="row">
        {!revoked && <TextInput label="Reason (optional)" value={reason} onChange={setReason} />}
        {!revoked && <Checkbox label="I am sure" value={confirmed} onChange={setConfirmed} />}
        <Button
          kind={revoked ? undefined : 'danger'}
          inactive={busy || !(revoked || confirmed)}
          onPress={revoked ? lift : revoke}
        >
          {revoked ? 'Lift revocation' : 'Revoke'}
        </Button>
      </div>
      <ErrorNotice>{error}</ErrorNotice>
    </section>
  );
}
