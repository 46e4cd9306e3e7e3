import type { VNode } from 'preact';
import type { ClassView, OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import { isGuardedClass } from '../../src/policy/autonomy.js';
import { useParameter } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { Select } from '../components/controls.js';
import { Icon } from '../components/icon.js';
import { Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, Loaded } from '../components/states.js';
import { Budgets } from './budgets.js';
import { Feed } from './feed.js';
import { Offers } from './offers.js';
import { Score } from './score.js';
import { TierControl } from './tier-control.js';

function ClassRow({ owner, actionClass }: { owner: OwnerView; actionClass: ClassView }): VNode {
  const { locked } = actionClass;
  return (
    <li aria-label={actionClass.class}>
      <div class="about">
        <h3>
          {actionClass.class} {(locked ?? isGuardedClass(actionClass.class)) && <Icon name="lock" />}
        </h3>
        <p class="muted">{actionClass.why}</p>
        {locked && (
          <p class="unlock">
            <progress
              value={locked.has_score}
              max={locked.needs_score}
              aria-label={`Progress toward unlocking ${actionClass.class}`}
            />
            <b>
              {locked.has_score}/{locked.needs_score}
            </b>
          </p>
        )}
        {actionClass.actions.length > 0 && (
          <p class="tags">
            {actionClass.actions.map((action) => (
              <span key={action} class="tag">
                {action}
              </span>
            ))}
          </p>
        )}
      </div>
      <TierControl owner={owner} actionClass={actionClass} view={actionClass} />
      {actionClass.contexts.map((view) => (
        <div key={view.context} class="context">
          <p>
            In the context <b>{view.context}</b>
          </p>
          <TierControl owner={owner} actionClass={actionClass} view={view} />
        </div>
      ))}
    </li>
  );
}

function Owner({ owner }: { owner: OwnerView }): VNode {
  return (
    <div class="autonomy">
      <section class="card" aria-label="Classes">
        <ul class="classes">
          {owner.classes.map((actionClass) => (
            <ClassRow key={actionClass.class} owner={owner} actionClass={actionClass} />
          ))}
        </ul>
        <p class="legend muted small">
          <b>Act and tell</b> goes ahead and shows in the feed. <b>Act and report</b> also notifies the owner.{' '}
          <b>Ask first</b> waits in the inbox. <b>Never</b> is refused.
        </p>
      </section>
      <div class="stack">
        <Score owner={owner} />
        <Feed owner={owner.owner} />
      </div>
    </div>
  );
}

export function Autonomy(): VNode {
  const pages = usePages();
  const polled = usePoll<{ owners: OwnerView[]; next?: string }>(
    withQuery('/owners', { after: pages.after, limit: 100 }),
    5,
  );
  const [chosen, setChosen] = useParameter('owner', '', { resets: [] });
  const { me } = useSignedIn();
  const owners = polled.data?.owners ?? [];
  const owner = owners.find((view) => view.owner === chosen) ?? owners[0];
  return (
    <div class="view">
      <Heading title="Autonomy" lead={`What the agents of ${owner?.owner ?? 'an owner'} may do without asking.`}>
        <div class="row">
          {owner && owners.length > 1 && (
            <Select<string>
              label="Owner"
              value={owner.owner}
              options={owners.map((view) => [view.owner, view.owner])}
              onChange={setChosen}
            />
          )}
          <Pager pages={pages} next={polled.data?.next} />
        </div>
      </Heading>
      {owner?.owner === me.name && <Offers owner={owner} />}
      <Budgets />
      <Loaded from={polled}>
        {() =>
          owner ? (
            <Owner key={owner.owner} owner={owner} />
          ) : (
            <div class="card">
              <Empty icon="autonomy" title="There are no owners yet">
                Add a person under <code>owners</code> in the config, and name them as an actor’s <code>owner</code>.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
