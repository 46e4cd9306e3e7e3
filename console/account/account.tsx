import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PasskeyView } from '../../src/servers/admin/endpoints/passkeys.js';
import type { SessionView } from '../../src/servers/admin/endpoints/sign-in.js';
import { useAction, usePoll, useSignedIn } from '../api/hooks.js';
import { addPasskey, whyNoPasskeys } from '../api/passkeys.js';
import { Confirm } from '../components/confirm.js';
import { Button, TextInput } from '../components/controls.js';
import { Heading, RelativeTime } from '../components/layout.js';
import { ErrorNotice, Loaded } from '../components/states.js';
import { SafeText } from '../components/text.js';

const DEVICE = /iPhone|iPad|Android|Windows|Mac|Linux/.exec(
  navigator.userAgent.replace('Linux; Android', 'Android'),
)?.[0];

function AddPasskey(): VNode {
  const { connection, me } = useSignedIn();
  const { send, busy, error } = useAction<PasskeyView>();
  const [label, setLabel] = useState('');
  const obstacle = whyNoPasskeys();
  const isElsewhere = me.console_url !== undefined && new URL(me.console_url).hostname !== location.hostname;
  const add = (): void => {
    send(
      () => addPasskey(connection, label.trim().slice(0, 80) || (DEVICE ?? 'Passkey')),
      () => {
        setLabel('');
        return 'Added a passkey. You can sign in with it from now on.';
      },
    );
  };
  return (
    <>
      {isElsewhere && (
        <p class="notice hold">
          Notifications lead to {me.console_url}, where a passkey from this address does not work. Add yours there.
        </p>
      )}
      {obstacle ? (
        <p class="notice">{obstacle}</p>
      ) : (
        <div class="row">
          <TextInput label="Name of the passkey (optional)" value={label} onChange={setLabel} />
          <Button kind="primary" inactive={busy} onPress={add}>
            Add a passkey
          </Button>
        </div>
      )}
      <ErrorNotice>{error}</ErrorNotice>
    </>
  );
}

function Passkeys(): VNode {
  const { me, connection } = useSignedIn();
  const polled = usePoll<{ passkeys: PasskeyView[] }>('/console/passkeys', 15);
  const [removing, setRemoving] = useState<PasskeyView>();
  return (
    <section class="card padded" aria-label="Passkeys">
      <h2>Passkeys</h2>
      <p class="muted">
        A passkey signs you in without a terminal, on a phone too. It ends when your key is revoked or replaced.
      </p>
      <Loaded from={polled}>
        {({ passkeys }) => (
          <ul class="items">
            {passkeys.map((passkey) => (
              <li key={passkey.id}>
                <div class="grow">
                  <b>
                    <SafeText>{passkey.label}</SafeText>
                  </b>
                  {passkey.name !== me.name && ` of ${passkey.name}`}
                  <p class="muted small">
                    Added <RelativeTime at={passkey.created_at} /> at {passkey.origin},{' '}
                    {passkey.used_at ? (
                      <>
                        used <RelativeTime at={passkey.used_at} />
                      </>
                    ) : (
                      'not used yet'
                    )}
                  </p>
                </div>
                <Button
                  kind="danger"
                  onPress={() => {
                    setRemoving(passkey);
                  }}
                >
                  Remove
                </Button>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <AddPasskey />
      {removing && (
        <Confirm
          title={`Remove this passkey of ${removing.name}?`}
          verb="Remove"
          kind="danger"
          change={['DELETE', `/console/passkeys/${removing.id}`]}
          onDone={() => 'Removed the passkey.'}
          onClose={() => {
            setRemoving(undefined);
          }}
        >
          <p>
            <SafeText>{removing.label}</SafeText> can no longer sign in, and every sign-in that was made with it ends
            {connection.session.passkey === removing.id && <b>, this one too</b>}.
          </p>
        </Confirm>
      )}
    </section>
  );
}

function SignIns(): VNode {
  const current = useSignedIn().connection.session.id;
  const polled = usePoll<{ sessions: SessionView[] }>('/console/sessions', 15);
  const { send, busy, error } = useAction();
  return (
    <section class="card padded" aria-label="Sign-ins">
      <h2>Sign-ins</h2>
      <Loaded from={polled}>
        {({ sessions }) => (
          <ul class="items">
            {sessions.map(({ id, name, passkey, created_at, expires_at }) => (
              <li key={id}>
                <div class="grow">
                  <b>{name}</b>
                  <p class="muted small">
                    With a {passkey ? 'passkey' : 'link'} <RelativeTime at={created_at} />, ends{' '}
                    <RelativeTime at={expires_at} />
                  </p>
                </div>
                {id === current ? (
                  <span class="badge">This browser</span>
                ) : (
                  <Button
                    kind="danger"
                    inactive={busy}
                    onPress={() => {
                      send(['DELETE', `/console/sessions/${id}`], () => `Ended that sign-in of ${name}.`);
                    }}
                  >
                    End
                  </Button>
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <ErrorNotice>{error}</ErrorNotice>
    </section>
  );
}

export function Account(): VNode {
  const { me } = useSignedIn();
  return (
    <div class="view account">
      <Heading title="Account" lead={`You are signed in as ${me.name}, an ${me.role} of ${me.gateway}.`} />
      <Passkeys />
      <SignIns />
    </div>
  );
}
