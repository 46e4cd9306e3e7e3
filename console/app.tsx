import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../src/core/input-error.js';
import { currentAddress } from './api/address.js';
import { isTransient } from './api/client.js';
import { Connection } from './api/connection.js';
import { hasUsedPasskey } from './api/passkeys.js';
import { forgetSession, otherTabs, redeemLink, type Session, signOut, storedSession } from './api/session.js';
import { recall, remember } from './api/storage.js';
import { Shell } from './shell.js';
import { SignIn, type SignInScreen } from './sign-in.js';

const ENDED = {
  title: 'Your sign-in has ended',
  reason: 'It has expired, or it was ended, or the key behind it is no longer valid.',
};

/** Takes a link's token out of the address bar and the history, and puts `place` there instead. */
function takeToken(place = ''): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get('token') ?? undefined;
  if (token !== undefined) history.replaceState(null, '', location.pathname + place);
  return token;
}

/** The session of this browser, which all its tabs share. No tab acts as another person without saying so first. */
export function App(): VNode {
  const [state, setState] = useState<Connection | SignInScreen>({ title: 'Signing in…', busy: true });
  const active = useRef<Session | undefined>(undefined);

  const leave = (screen: SignInScreen): void => {
    active.current = undefined;
    setState(screen);
  };
  const enter = (session: Session): void => {
    active.current = session;
    remember('person', session.name, 'sessionStorage');
    setState(new Connection(session, () => void onEnded(session)));
  };
  const continueAs = (session: Session): SignInScreen['action'] => ({
    label: `Continue as ${session.name}`,
    run() {
      enter(session);
    },
  });
  const adopt = (session: Session): void => {
    const before = recall('person', 'sessionStorage') ?? active.current?.name ?? '';
    if (before === '' || before === session.name) enter(session);
    else {
      const reason = `This tab was signed in as ${before}. A browser has one sign-in at a time, so that one has ended.`;
      leave({ title: `This browser is now signed in as ${session.name}`, reason, action: continueAs(session) });
    }
  };
  const onEnded = async (session: Session): Promise<void> => {
    const stored = await storedSession();
    if (active.current !== session) return;
    if (stored && stored.id !== session.id) adopt(stored);
    else leave(ENDED);
    await forgetSession(session);
  };
  const afterSignOut = (title: string): void => {
    remember('person', '', 'sessionStorage');
    leave({ title });
  };

  const resume = async (): Promise<void> => {
    const session = await storedSession();
    const isForHold = currentAddress().parameters.has('hold');
    const title = isForHold ? 'Sign in to see this request' : 'Sign in';
    if (session && Date.now() < Date.parse(session.expiresAt)) adopt(session);
    else leave({ title, promptsAtOnce: isForHold && hasUsedPasskey() });
  };
  const redeem = async (token: string): Promise<void> => {
    leave({ title: 'Signing in…', busy: true });
    try {
      adopt(await redeemLink(token));
    } catch (error) {
      const earlier = await storedSession();
      const action = isTransient(error)
        ? { label: 'Try again', run: () => void redeem(token) }
        : earlier && continueAs(earlier);
      leave({ title: 'This link did not sign you in', reason: messageOf(error), action });
    }
  };

  useLayoutEffect(() => {
    const first = takeToken();
    void (first === undefined ? resume() : redeem(first));
    addEventListener('hashchange', ({ oldURL }) => {
      // A link that is pasted into a tab leads back to where that tab was.
      const token = takeToken(oldURL && new URL(oldURL).hash);
      if (token !== undefined) void redeem(token);
    });
    otherTabs.onmessage = ({ data: session }: MessageEvent<Session | null>) => {
      if (session) adopt(session);
      else afterSignOut('You have signed out in another tab');
    };
  }, []);

  if (!(state instanceof Connection)) return <SignIn key={state.title} screen={state} onSession={enter} />;
  const { session } = state;
  const onSignOut = async (): Promise<void> => {
    active.current = undefined;
    await signOut(session);
    history.replaceState(null, '', location.pathname);
    afterSignOut('You have signed out');
  };
  return <Shell key={session.name} connection={state} onSignOut={() => void onSignOut()} />;
}
