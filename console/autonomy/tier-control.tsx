import type { VNode } from 'preact';
import type { ClassView, OwnerView, TierView } from '../../src/servers/admin/endpoints/owner-view.js';
import { isStricter, type Tier, TIERS } from '../../src/policy/autonomy.js';
import { withQuery } from '../api/client.js';
import { useAction, useSignedIn } from '../api/hooks.js';
import { Button } from '../components/controls.js';
import { TIER_NAMES } from '../components/format.js';
import { ErrorNotice } from '../components/states.js';

const TONES: Record<Tier, string> = {
  act_and_tell: 'admit',
  act_and_report: 'admit',
  ask_first: 'hold',
  never: 'reject',
};

const SOURCES: Record<TierView['source'], string> = {
  default: 'By default',
  score: 'By score',
  override: 'Owner’s override',
  operator: 'Operator’s override',
};

interface TierControlProps {
  owner: OwnerView;
  actionClass: ClassView;
  /** The class's own tier, or its tier in one context. */
  view: TierView & { context?: string };
}

/** Uses buttons instead of radio inputs, so that an arrow key never changes what an agent may do. */
export function TierControl({ owner, actionClass, view: { tier, source, context } }: TierControlProps): VNode {
  const acting = useSignedIn().me.name === owner.owner ? 'owner' : 'operator';
  const { send, busy, error } = useAction<OwnerView>();
  const subject = context ? `${actionClass.class} in ${context}` : actionClass.class;
  const path = `/owners/${owner.owner}/overrides/${actionClass.class}`;
  const isMine = owner.overrides.some(
    (set) => set.by === acting && set.class === actionClass.class && set.context === context,
  );

  const whyDisabled = (wanted: Tier): string | undefined => {
    if (isStricter(actionClass.loosest, wanted)) return 'Nobody can loosen it this far.';
    if (!isStricter(tier, wanted)) return undefined;
    if (acting === 'owner') return source === 'operator' ? 'An operator has tightened it.' : undefined;
    return source === 'operator' ? undefined : 'Only the owner can loosen it.';
  };
  const change = (wanted?: Tier): void => {
    send(wanted ? ['PUT', path, { tier: wanted, context }] : ['DELETE', withQuery(path, { context })], (after) => {
      const changed = after.classes.find((other) => other.class === actionClass.class);
      const now = changed?.contexts.find((other) => other.context === context) ?? changed;
      const caveat = wanted && now?.tier !== wanted ? ' The stricter setting applies.' : '';
      return `${subject}: ${TIER_NAMES[now?.tier ?? tier].toLowerCase()}.${caveat}`;
    });
  };

  return (
    <div class="tier">
      <div class="segments" role="group" aria-label={`Tier of ${subject}`}>
        {TIERS.map((option) => {
          const disabledReason = whyDisabled(option);
          return (
            <button
              key={option}
              class={option === tier ? TONES[option] : undefined}
              aria-pressed={option === tier}
              disabled={disabledReason !== undefined}
              title={disabledReason}
              onClick={() => {
                if (option !== tier) change(option);
              }}
            >
              {TIER_NAMES[option]}
            </button>
          );
        })}
      </div>
      <p class="source">
        {SOURCES[source]}
        {isMine && (
          <Button
            kind="quiet"
            inactive={busy}
            label={`Reset ${subject}`}
            onPress={() => {
              change();
            }}
          >
            Reset
          </Button>
        )}
      </p>
      <ErrorNotice>{error}</ErrorNotice>
    </div>
  );
}
