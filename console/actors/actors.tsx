import type { VNode } from 'preact';
import { BUILT_IN_INTENTS } from '../../src/policy/intent.js';
import type { ActorView } from '../../src/servers/admin/endpoints/actors.js';
import { useParameter } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { Checkbox, Search } from '../components/controls.js';
import { DECISION_NAMES, DECISIONS, pluralize } from '../components/format.js';
import { Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, Loaded } from '../components/states.js';
import { ActorSheet } from './actor-sheet.js';
import { DecisionIcon } from './decision-icon.js';
import { hasRelation } from './relations.js';

const PAGE_SIZE = 25;
/** These come after the config's own actions, which matter more to its reader. */
const BUILT_IN = new Set(BUILT_IN_INTENTS.map(({ action }) => action));

function describe(actor: ActorView): string {
  const { role, owner } = actor;
  return [role, owner && `agent of ${owner}`, hasRelation(actor) ? 'has a relation' : !role && 'no relation']
    .filter(Boolean)
    .join(' · ');
}

interface MatrixProps {
  actors: readonly ActorView[];
  actions: readonly string[];
  onOpen: (name: string) => void;
}

function Matrix({ actors, actions, onOpen }: MatrixProps): VNode {
  return (
    <div class="matrix" role="region" aria-label="Permission matrix" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">Actor</th>
            {actions.map((action) => (
              <th key={action} scope="col">
                <span>{action}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {actors.map((actor) => (
            <tr key={actor.agent}>
              <th scope="row">
                <button
                  class="link"
                  aria-haspopup="dialog"
                  onClick={() => {
                    onOpen(actor.agent);
                  }}
                >
                  {actor.agent}
                </button>
                {actor.revoked ? (
                  <span class="badge reject">Revoked</span>
                ) : (
                  <small class="muted">{describe(actor)}</small>
                )}
              </th>
              {actions.map((action) => {
                const advice = actor.details[action];
                return (
                  <td key={action} title={advice && `${action}: ${advice.reason}`}>
                    {advice && <DecisionIcon decision={advice.decision} />}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Actors(): VNode {
  const { me } = useSignedIn();
  const [search, setSearch] = useParameter('search', '');
  const [scope, setScope] = useParameter('actions', '', { resets: [] });
  const [openName, setOpenName] = useParameter('actor', '', { resets: [] });
  const showGatewayActions = scope === 'all';
  const pages = usePages();
  const polled = usePoll<{ actors: ActorView[]; total: number; next?: string }>(
    withQuery('/actors', { search, after: pages.after, limit: PAGE_SIZE }),
    10,
  );
  const actions = me.actions
    .filter(({ own }) => showGatewayActions || !own)
    .map(({ action }) => action)
    .sort((one, other) => Number(BUILT_IN.has(one)) - Number(BUILT_IN.has(other)));

  return (
    <div class="view">
      <Heading
        title="Actors"
        lead="What would be decided now for each actor and action. Open an actor for the reasons."
      >
        <p class="row muted">
          {DECISIONS.map((decision) => (
            <span key={decision} class="check">
              <DecisionIcon decision={decision} />
              {DECISION_NAMES[decision]}
            </span>
          ))}
        </p>
      </Heading>
      <Loaded from={polled}>
        {({ actors, total, next }) => (
          <section class="card" aria-label="Actors">
            <div class="filters">
              <Search label="Name" value={search} onChange={setSearch} />
              <Checkbox
                label="The gateway’s own actions too"
                value={showGatewayActions}
                onChange={(wanted) => {
                  setScope(wanted ? 'all' : '');
                }}
              />
              <span class="muted small end">{pluralize(total, 'actor')}</span>
            </div>
            {actors.length > 0 ? (
              <Matrix actors={actors} actions={actions} onOpen={setOpenName} />
            ) : (
              <Empty icon="actors" title="No actors">
                {search ? 'No name has this in it.' : 'No actor in the config names you as its owner.'}
              </Empty>
            )}
            <Pager pages={pages} next={next} />
          </section>
        )}
      </Loaded>
      {openName && (
        <ActorSheet
          key={openName}
          name={openName}
          actions={actions}
          onClose={() => {
            setOpenName('');
          }}
        />
      )}
    </div>
  );
}
