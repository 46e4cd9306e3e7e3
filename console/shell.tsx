import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { MeView } from '../src/servers/admin/endpoints/me.js';
import { Activity } from './activity/activity.js';
import { Actors } from './actors/actors.js';
import { useAddress } from './api/address.js';
import { callAdmin } from './api/client.js';
import type { Connection } from './api/connection.js';
import { SignedInContext, usePoll, usePollOf, useSignedIn } from './api/hooks.js';
import { Autonomy } from './autonomy/autonomy.js';
import { Inbox } from './inbox/inbox.js';
import { formatCount, formatDateTime } from './components/format.js';
import { Icon } from './components/icon.js';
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

interface ShellProps {
  connection: Connection;
  onSignedOut: () => void;
}

function Frame({ onSignedOut }: Pick<ShellProps, 'onSignedOut'>): VNode {
  const { me, connection } = useSignedIn();
  const address = useAddress();
  const view = VIEWS.find(({ id }) => id === address.view) ?? VIEWS[0];
  const main = useRef<HTMLElement>(null);
  const pending = usePoll<{ pending: number }>('/holds?status=held&limit=1', 5).data?.pending ?? 0;
  const signingOut = useRef<Promise<void>>(null);

  useEffect(() => {
    document.title = `${pending > 0 ? `(${formatCount(pending)}) ` : ''}${view.title} · ${me.gateway}`;
    return () => {
      document.title = 'cortexgate';
    };
  }, [pending, view, me.gateway]);

  // The key is deleted even if the request fails, which makes the session unusable.
  const signOut = (): void => {
    const { session } = connection;
    signingOut.current ??= callAdmin(session, 'DELETE', `/console/sessions/${session.id}`).then(
      onSignedOut,
      onSignedOut,
    );
  };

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
          <span title={`Signed in until ${formatDateTime(connection.session.expiresAt)}`}>
            {me.name} <span class="muted">{me.role}</span>
          </span>
          <button class="quiet" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {me.mode === 'shadow' && (
          <p class="notice hold">This gateway is in shadow mode: it forwards most of what it would hold or reject.</p>
        )}
        <view.View />
      </main>
    </div>
  );
}

export function Shell({ connection, onSignedOut }: ShellProps): VNode {
  const me = usePollOf<MeView>(connection, '/me', 15);
  const [announcement, setAnnouncement] = useState<{ message: string }>();
  useTimeout(announcement, ANNOUNCEMENT_MILLISECONDS, () => {
    setAnnouncement(undefined);
  });
  const signedIn = useMemo(
    () =>
      me.data && {
        connection,
        me: me.data,
        announce: (message: string) => {
          setAnnouncement({ message });
        },
      },
    [connection, me.data],
  );

  if (!signedIn)
    return (
      <main class="sign-in">
        <Loaded from={me}>{() => null}</Loaded>
      </main>
    );
  return (
    <SignedInContext.Provider value={signedIn}>
      <Frame onSignedOut={onSignedOut} />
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
