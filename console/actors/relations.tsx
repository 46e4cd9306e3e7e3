import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActorView } from '../../src/servers/admin/endpoints/actors.js';
import type { RelationView } from '../../src/servers/admin/endpoints/relations.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Button, Checkbox, Select } from '../components/controls.js';
import { RelativeTime } from '../components/layout.js';
import { ErrorNotice } from '../components/states.js';

const DURATIONS = [
  [3600, 'For 1 hour'],
  [86_400, 'For 1 day'],
  [7 * 86_400, 'For 1 week'],
  [30 * 86_400, 'For 30 days'],
  [0, 'Until it is ended'],
] as const;

const SOURCES: Record<RelationView['source'], string> = {
  config: 'from the config',
  admin: 'set by an operator',
  approval: 'from an approval',
  document: 'from a signed document',
};

export const hasRelation = ({ relations }: ActorView): boolean => relations.some(({ status }) => status === 'active');

function Grant({ actor }: { actor: ActorView }): VNode {
  const { me } = useSignedIn();
  const { send, busy, error } = useAction();
  const granted = actor.relations.find(({ source }) => source === 'config' || source === 'admin');
  const [intents, setIntents] = useState(granted?.intents ?? []);
  const [seconds, setSeconds] = useState(granted?.status === 'active' && !granted.expires ? 0 : 86_400);
  const path = `/relations/${actor.agent}`;
  const choices = intents.includes('*') ? ['*'] : ['*', ...me.actions.map(({ action }) => action)];

  const grant = (): void => {
    const expires = seconds > 0 ? new Date(Date.now() + seconds * 1000).toISOString() : undefined;
    send(['PUT', path, { intents, expires }], () => `Granted ${actor.agent} a relation.`);
  };
  const end = (): void => {
    send(['DELETE', path], () => `Ended every relation of ${actor.agent}.`);
  };

  return (
    <>
      <fieldset>
        <legend>Actions to cover</legend>
        {choices.map((action) => (
          <Checkbox
            key={action}
            label={action === '*' ? 'Every action' : action}
            value={intents.includes(action)}
            onChange={(wanted) => {
              setIntents(wanted ? [...intents, action] : intents.filter((other) => other !== action));
            }}
          />
        ))}
      </fieldset>
      <div class="row">
        <Select<number> label="How long" value={seconds} options={DURATIONS} onChange={setSeconds} />
        <Button kind="primary" inactive={busy || intents.length === 0} onPress={grant}>
          {granted?.status === 'active' ? 'Replace relation' : 'Grant relation'}
        </Button>
        <Button kind="danger" inactive={busy || !hasRelation(actor)} onPress={end}>
          End relations
        </Button>
      </div>
      <ErrorNotice>{error}</ErrorNotice>
    </>
  );
}

export function Relations({ actor }: { actor: ActorView }): VNode {
  const { me } = useSignedIn();
  return (
    <section class="stack" aria-label="Relations">
      <h3>Relations</h3>
      <div aria-live="polite">
        {actor.relations.length === 0 && <p class="muted">It has none.</p>}
        {actor.relations.map(({ status, intents, source, expires, by }) => (
          <p>
            <span class={status === 'active' ? 'badge admit' : 'badge'}>{status}</span>{' '}
            {intents.includes('*') ? 'Every action' : intents.join(', ')}{' '}
            <span class="muted">
              {SOURCES[source]}
              {by && ` (${by})`}
              {expires && (
                <>
                  , {status === 'active' ? 'ends' : 'ended'} <RelativeTime at={expires} />
                </>
              )}
            </span>
          </p>
        ))}
      </div>
      {me.role === 'operator' && !actor.revoked && <Grant actor={actor} />}
    </section>
  );
}
