import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ActorDetail } from '../../src/servers/admin/endpoints/actors.js';
import { linkTo } from '../api/address.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { pluralize } from '../components/format.js';
import { Loaded } from '../components/states.js';
import { SafeText } from '../components/text.js';
import { DecisionIcon } from './decision-icon.js';
import { Relations } from './relations.js';
import { Revocation } from './revocation.js';

interface ActorSheetProps {
  name: string;
  actions: readonly string[];
  onClose: () => void;
}

function Permissions({ actor, actions }: { actor: ActorDetail; actions: readonly string[] }): VNode {
  return (
    <section class="stack" aria-label="Permissions">
      <h3>What would be decided now</h3>
      {actor.revoked && <p>{actor.reason}</p>}
      <ul class="feed">
        {actions.map((action) => {
          const advice = actor.revoked ? undefined : actor.details[action];
          return (
            advice && (
              <li key={action}>
                <DecisionIcon decision={advice.decision} />
                <div>
                  <p>
                    <b>{action}</b>{' '}
                    <code class="muted">
                      {advice.route_posture}, floor {actor.required_posture[action]}
                    </code>
                  </p>
                  <p class="muted small">
                    <SafeText>{advice.reason}</SafeText>
                  </p>
                </div>
              </li>
            )
          );
        })}
      </ul>
    </section>
  );
}

export function ActorSheet({ name, actions, onClose }: ActorSheetProps): VNode {
  const { me } = useSignedIn();
  const polled = usePoll<ActorDetail>(`/actors/${encodeURIComponent(name)}`, 5);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const waiting = polled.data?.waiting_holds ?? 0;
  return (
    <dialog class="sheet" ref={dialog} aria-label={name} onClose={onClose}>
      <header class="row">
        <h2>
          <SafeText>{name}</SafeText>
        </h2>
        <span class="grow">
          {polled.data?.revoked && <span class="badge reject">Revoked</span>}
          {waiting > 0 && <a href={linkTo('inbox', { actor: name })}>{pluralize(waiting, 'hold')}</a>}
        </span>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </header>
      <Loaded from={polled}>
        {(actor) => (
          <>
            <Relations actor={actor} />
            {me.role === 'operator' && <Revocation actor={actor} />}
            <Permissions actor={actor} actions={actions} />
          </>
        )}
      </Loaded>
    </dialog>
  );
}
