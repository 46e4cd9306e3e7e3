import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../src/core/input-error.js';
import { GATEWAY } from './api/client.js';
import { Connection } from './api/connection.js';
import { forgetSession, redeemLink, type Session, storedSession } from './api/session.js';
import { SafeText } from './components/text.js';
import { Shell } from './shell.js';

interface SignedOut {
  title: string;
  reason?: string;
  /** A sign-in that this browser had before a link failed. */
  earlier?: Session;
}

/** Takes a link's token out of the address bar and the history. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get('token') ?? undefined;
  if (token !== undefined) history.replaceState(null, '', location.pathname);
  return token;
}

export function App(): VNode | null {
  const [state, setState] = useState<Connection | SignedOut>();

  const endSession = (session: Session, signedOut: SignedOut): void => {
    void forgetSession(session);
    setState((now) => (now instanceof Connection && now.session === session ? signedOut : now));
  };
  const startSession = (session: Session): void => {
    const reason = 'It has expired, or it was ended, or the key behind it is no longer valid.';
    setState(
      new Connection(session, () => {
        endSession(session, { title: 'Your sign-in has ended', reason });
      }),
    );
  };
  const signIn = async (token: string | undefined): Promise<void> => {
    try {
      const session = await (token === undefined ? storedSession() : redeemLink(token));
      if (session) startSession(session);
      else setState({ title: 'Sign in from your terminal' });
    } catch (error) {
      setState({ title: 'This link did not sign you in', reason: messageOf(error), earlier: await storedSession() });
    }
  };

  useEffect(() => {
    void signIn(takeToken());
    addEventListener('hashchange', () => {
      const token = takeToken();
      if (token !== undefined) void signIn(token);
    });
  }, []);

  if (!state) return null;
  if (state instanceof Connection) {
    const { session } = state;
    return (
      <Shell
        key={session.id}
        connection={state}
        onSignedOut={() => {
          endSession(session, { title: 'You have signed out' });
        }}
      />
    );
  }
  const { title, reason, earlier } = state;
  return (
    <main class="sign-in">
      <div class="card">
        <img src="/console/icon.svg" alt="" width="40" height="40" />
        <h1>{title}</h1>
        {reason && (
          <p role="alert">
            <SafeText>{reason}</SafeText>
          </p>
        )}
        <p class="muted">
          For a one-time link to the console of <b>{GATEWAY}</b>, run this with your own key:
        </p>
        <pre class="command">cortexgate console</pre>
        {earlier && (
          <button
            onClick={() => {
              startSession(earlier);
            }}
          >
            Continue as {earlier.name}
          </button>
        )}
      </div>
    </main>
  );
}
