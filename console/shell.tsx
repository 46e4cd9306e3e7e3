import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { InboxView } from '../src/servers/admin/endpoints/inbox.js';
import type { MeView } from '../src/servers/admin/endpoints/me.js';
import { Account } from './account/account.js';
import { Activity } from './activity/activity.js';
import { Actors } from './actors/actors.js';
import { useAddress } from './api/address.js';
import type { Connection } from './api/connection.js';
import { SignedInContext, usePollOf, useSignedIn } from './api/hooks.js';
import { Autonomy } from './autonomy/autonomy.js';
import { Inbox } from './inbox/inbox.js';
import { formatCount } from './components/format.js';
import { Icon } from './components/icon.js';
import { PodWarnings } from './components/pod-warnings.js';
import { Loaded } from './components/states.js';
import { SafeText } from './components/text.js';
import { useTimeout } from './components/timeout.js';

const ANNOUNCEMENT_MILLISECONDS = 5000;

const VIEWS = [
  { id: 'inbox', title: 'Inbox', View: Inbox },
  { id: 'autonomy', title: 'Autonomy', View: Autonomy },
  { id: 'activity', title: 'Activity', View: Activity },
  { id: 'actors', title: 'Actors', View: Actors },
] as const;

const ACCOUNT = { id: 'account', title: 'Account', View: Account } as const;

interface ShellProps {
  connection: Connection;
  onSignOut: () => void;
}

function Frame({ onSignOut }: Pick<ShellProps, 'onSignOut'>): VNode {
  const { me, inbox } = useSignedIn();
  const address = useAddress();
  const view = [...VIEWS, ACCOUNT].find(({ id }) => id === address.view) ?? VIEWS[0];
  const main = useRef<HTMLElement>(null);
  const pending = Object.values(inbox?.waiting ?? {}).reduce((sum, count) => sum + count, 0);

  useEffect(() => {
    document.title = `${pending > 0 ? `(${formatCount(pending)}) ` : ''}${view.title} · ${me.gateway}`;
    return () => {
      document.title = 'cortexgate';
    };
  }, [pending, view, me.gateway]);

  return (
    <div class="frame">
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <div class="brand">
          <img src="/console/icon.svg" alt="cortexgate" width="26" height="26" />
          <b>{me.gateway}</b>
        </div>
        <nav aria-label="Views">
          {VIEWS.map(({ id, title }) => (
            <a key={id} href={`#${id}`} aria-current={id === view.id ? 'page' : undefined}>
              <Icon name={id} />
              {title}
              {id === 'inbox' && pending > 0 && <span class="count">{formatCount(pending)}</span>}
            </a>
          ))}
        </nav>
        <div class="person">
          <a href="#account" aria-current={view === ACCOUNT ? 'page' : undefined}>
            {me.name} <span class="muted role">{me.role}</span>
          </a>
          <button class="quiet" onClick={onSignOut}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {me.mode === 'shadow' && (
          <p class="notice hold">This gateway is in shadow mode: it forwards most of what it would hold or reject.</p>
        )}
        <PodWarnings />
        <view.View />
      </main>
    </div>
  );
}

export function Shell({ connection, onSignOut }: ShellProps): VNode {
  const me = usePollOf<MeView>(connection, '/me', 15);
  const inbox = usePollOf<InboxView>(connection, '/inbox', 3).data;
  const [announcement, setAnnouncement] = useState<{ message: string }>();
  useTimeout(announcement, ANNOUNCEMENT_MILLISECONDS, () => {
    setAnnouncement(undefined);
  });
  const signedIn = useMemo(
    () =>
      me.data && {
        connection,
        me: me.data,
        inbox,
        announce: (message: string) => {
          setAnnouncement({ message });
        },
      },
    [connection, me.data, inbox],
  );

  if (!signedIn)
    return (
      <main class="sign-in">
        <div class={me.error ? 'card' : 'card slow'}>
          <h1>Signing in…</h1>
          <Loaded from={me}>{() => null}</Loaded>
          <button onClick={onSignOut}>Sign out</button>
        </div>
      </main>
    );
  return (
    <SignedInContext.Provider value={signedIn}>
      <Frame onSignOut={onSignOut} />
      <div class="toast" role="status">
        {announcement && (
          <p>
            <SafeText>{announcement.message}</SafeText>
          </p>
        )}
      </div>
    </SignedInContext.Provider>
  );
}
