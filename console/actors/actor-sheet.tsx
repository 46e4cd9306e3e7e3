import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ActorView } from '../../src/servers/admin/endpoints/actors.js';
import { useSignedIn } from '../api/hooks.js';
import { SafeText } from '../components/text.js';
import { DecisionIcon } from './decision-icon.js';
import { Relations } from './relations.js';
import { Revocation } from './revocation.js';

interface ActorSheetProps {
  actor: ActorView;
  actions: readonly string[];
  onClose: () => void;
}

export function ActorSheet({ actor, actions, onClose }: ActorSheetProps): VNode {
  const { me } = useSignedIn();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog class="sheet" ref={dialog} aria-label={actor.agent} onClose={onClose}>
      <header class="row">
        <h2>{actor.agent}</h2>
        <span class="grow">{actor.revoked && <span class="badge reject">Revoked</span>}</span>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </header>
      <Relations actor={actor} />
      {me.role === 'operator' && <Revocation actor={actor} />}
      <section class="stack" aria-label="Permissions">
        <h3>What would be decided now</h3>
        <ul class="feed">
          {actions.map((action) => {
            const advice = actor.details[action];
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
    </dialog>
  );
}
