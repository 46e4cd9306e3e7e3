import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../src/core/input-error.js';
import { GATEWAY } from './api/client.js';
import { signInWithPasskey, whyNoPasskeys } from './api/passkeys.js';
import type { Session } from './api/session.js';
import { Button } from './components/controls.js';
import { ErrorNotice } from './components/states.js';
import { SafeText } from './components/text.js';

export interface SignInScreen {
  title: string;
  reason?: string;
  /** A sign-in is under way, so there is nothing to do. */
  busy?: boolean;
  action?: { label: string; run: () => void };
  /** Asks for a passkey without waiting for a tap. */
  promptsAtOnce?: boolean;
}

interface SignInProps {
  screen: SignInScreen;
  onSession: (session: Session) => void;
}

function PasskeyButton({ screen, onSession }: SignInProps): VNode {
  const [state, setState] = useState<{ waiting?: boolean; error?: string }>({});
  const attempts = useRef(0);
  // A new prompt cancels the one before, so the button stays usable if a prompt never appears.
  const prompt = (isAsked: boolean): void => {
    const attempt = ++attempts.current;
    setState({ waiting: true });
    signInWithPasskey().then(onSession, (error: unknown) => {
      if (attempt === attempts.current) setState({ error: isAsked ? messageOf(error) : undefined });
    });
  };
  useEffect(() => {
    if (screen.promptsAtOnce) prompt(false);
  }, []);
  return (
    <>
      <Button
        kind={screen.action ? undefined : 'primary'}
        onPress={() => {
          prompt(true);
        }}
      >
        Sign in with a passkey
      </Button>
      {state.waiting && <p role="status">Waiting for your passkey…</p>}
      <ErrorNotice>{state.error}</ErrorNotice>
    </>
  );
}

export function SignIn(props: SignInProps): VNode {
  const { title, reason, busy, action } = props.screen;
  const offersPasskey = whyNoPasskeys() === undefined;
  return (
    <main class="sign-in">
      <div class={busy ? 'card slow' : 'card'}>
        <p class="brand">
          <img src="/console/icon.svg" alt="" width="32" height="32" />
          <b>{GATEWAY}</b>
        </p>
        <h1>{title}</h1>
        {reason && (
          <p role="alert">
            <SafeText>{reason}</SafeText>
          </p>
        )}
        {action && (
          <Button kind="primary" onPress={action.run}>
            {action.label}
          </Button>
        )}
        {!busy && (
          <>
            {offersPasskey && <PasskeyButton {...props} />}
            <p class="muted">
              {offersPasskey ? 'No passkey yet? For' : 'For'} a one-time link, run this with your own key:
            </p>
            <pre class="command">cortexgate console</pre>
          </>
        )}
      </div>
    </main>
  );
}
