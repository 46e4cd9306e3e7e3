import type { VNode } from 'preact';
import {
  type Autonomy,
  isStricter,
  type Override,
  replacesOverride,
  resolveTier,
  type Tier,
} from '../../src/policy/autonomy.js';
import type { HoldGroups } from '../../src/servers/admin/endpoints/holds.js';
import type { ClassView, OwnerView } from '../../src/servers/admin/endpoints/owner-view.js';
import { type Change, usePoll } from '../api/hooks.js';
import { Confirm } from '../components/confirm.js';
import { formatList, pluralize, TIER_NAMES } from '../components/format.js';
import { Loaded } from '../components/states.js';

const MEANINGS: Record<Tier, string> = {
  act_and_tell: 'goes ahead without asking, and shows in the feed',
  act_and_report: 'goes ahead without asking, and the owner is notified',
  ask_first: 'waits for a person',
  never: 'is refused',
};

/** A change of an owner's settings, with the settings that it was decided on and those that it leads to. */
export interface SettingsChange {
  title: string;
  owner: OwnerView;
  after: Autonomy;
  /** The class that the change is about. Its contexts are listed even where they stay as they are. */
  about?: string;
  remark?: string;
  change: Change;
  done: (after: OwnerView) => string;
}

export function subjectOf({ class: name, context }: Pick<Override, 'class' | 'context'>): string {
  return context ? `${name} in ${context}` : name;
}

/** Sets an override or, without a tier, removes it. */
export function overrideChange(owner: OwnerView, key: Omit<Override, 'tier'>, tier?: Tier): SettingsChange {
  const { class: name, context, by } = key;
  const path = `/owners/${owner.owner}/overrides/${name}`;
  const others = owner.overrides.filter((earlier) => !replacesOverride({ ...key, tier: tier ?? 'ask_first' }, earlier));
  const keeps =
    by === 'owner' ? 'This setting stays, whatever the score becomes.' : 'The owner cannot make it looser than this.';
  return {
    title: tier ? `Set ${subjectOf(key)} to “${TIER_NAMES[tier]}”?` : `Reset ${subjectOf(key)}?`,
    owner,
    after: { score: owner.sync_score, overrides: tier ? [...others, { ...key, tier }] : others },
    about: context === undefined ? name : undefined,
    remark: tier && keeps,
    change: [tier ? 'PUT' : 'DELETE', path, { tier, context, version: owner.version }],
    done({ classes }) {
      const changed = classes.find((view) => view.class === name);
      const now = (changed?.contexts.find((view) => view.context === context) ?? changed)?.tier ?? 'ask_first';
      return `${subjectOf(key)}: ${TIER_NAMES[now].toLowerCase()}.${tier && now !== tier ? ' The stricter setting applies.' : ''}`;
    },
  };
}

function effectsOn(view: ClassView, { owner, after, about }: SettingsChange, waiting: HoldGroups): string[] {
  const rules = new Map([[view.class, { tier: view.config_tier, minScore: view.min_score }]]);
  const whole = { context: undefined, from: view.tier, to: resolveTier(rules, after, view.class).tier };
  const inContexts = view.contexts.map(({ context, tier }) => {
    return { context, from: tier, to: resolveTier(rules, after, view.class, context).tier };
  });
  const effects: string[] = [];
  const actions = view.actions.length > 0 ? ` (${formatList(view.actions)})` : '';
  if (whole.from !== whole.to) effects.push(`From now on, ${view.class}${actions} ${MEANINGS[whole.to]}.`);
  for (const { context, from, to } of inContexts) {
    const subject = subjectOf({ class: view.class, context });
    if (from !== to && (from !== whole.from || to !== whole.to))
      effects.push(`From now on, ${subject} ${MEANINGS[to]}.`);
    else if (from === to && to !== whole.to && about === view.class)
      effects.push(`${subject} has a setting of its own, and still ${MEANINGS[to]}.`);
  }

  const groups = waiting.groups.filter((group) => group.owner === owner.owner && group.classes.includes(view.class));
  const count = groups.reduce((sum, group) => sum + group.count, 0);
  const holds = waiting.complete ? `Up to ${pluralize(count, 'waiting request')}` : 'Waiting requests';
  const moves = count > 0 || !waiting.complete ? [whole, ...inContexts].filter(({ from, to }) => from !== to) : [];
  if (moves.some(({ to }) => to === 'never')) effects.push(`${holds} of ${view.class} will be rejected at once.`);
  if (moves.some(({ from, to }) => from === 'ask_first' && isStricter(from, to)))
    effects.push(`${holds} of ${view.class} will go ahead at once.`);
  return effects;
}

/** Works out the new tiers with the gateway's own function, and says what they do to requests that are waiting. */
export function ConfirmSettings({ pending, onClose }: { pending: SettingsChange; onClose: () => void }): VNode {
  const waiting = usePoll<HoldGroups>('/holds/groups?limit=1000', 3);
  const { title, owner, change, done, remark } = pending;
  return (
    <Confirm
      title={title}
      verb="Apply"
      ready={waiting.data !== undefined}
      change={change}
      onDone={done}
      onClose={onClose}
    >
      <Loaded from={waiting}>
        {(groups) => {
          const effects = owner.classes.flatMap((view) => effectsOn(view, pending, groups));
          return (
            <ul class="effects">
              {[...(effects.length > 0 ? effects : ['No tier changes today.']), remark]
                .filter(Boolean)
                .map((effect) => (
                  <li key={effect}>{effect}</li>
                ))}
            </ul>
          );
        }}
      </Loaded>
    </Confirm>
  );
}
