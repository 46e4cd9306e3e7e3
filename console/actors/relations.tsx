import type { VNode } from 'preact';
import type { ActorDetail, ActorView } from '../../src/servers/admin/endpoints/actors.js';
import type { RelationView } from '../../src/servers/admin/endpoints/relations.js';
import { useSignedIn } from '../api/hooks.js';
import { RelativeTime } from '../components/layout.js';
import { RelationForm } from './relation-form.js';

const SOURCES: Record<RelationView['source'], string> = {
  config: 'from the config',
  admin: 'set by an operator',
  approval: 'from an approval',
  document: 'from a signed document',
};

export const hasRelation = ({ relations }: ActorView): boolean => relations.some(({ status }) => status === 'active');

export function Relations({ actor }: { actor: ActorDetail }): VNode {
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
      {me.role === 'operator' && !actor.revoked && <RelationForm actor={actor} />}
    </section>
  );
}
