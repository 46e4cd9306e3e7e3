import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ClassView, OwnerView, TierView } from '../../src/servers/admin/endpoints/owner-view.js';
import { isStricter, type Tier, TIERS } from '../../src/policy/autonomy.js';
import { useSignedIn } from '../api/hooks.js';
import { Button } from '../components/controls.js';
import { TIER_NAMES } from '../components/format.js';
import { ConfirmSettings, overrideChange, type SettingsChange, subjectOf } from './settings-change.js';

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
  const [pending, setPending] = useState<SettingsChange>();
  const key = { class: actionClass.class, context, by: acting } as const;
  const subject = subjectOf(key);
  const mine = owner.overrides.find((set) => set.by === acting && set.class === key.class && set.context === context);

  const whyDisabled = (wanted: Tier): string | undefined => {
    if (isStricter(actionClass.loosest, wanted)) return 'Nobody can loosen it this far.';
    if (!isStricter(tier, wanted)) return undefined;
    if (acting === 'owner') return source === 'operator' ? 'An operator has tightened it.' : undefined;
    return source === 'operator' ? undefined : 'Only the owner can loosen it.';
  };
  const change = (wanted?: Tier): void => {
    setPending(overrideChange(owner, key, wanted));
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
                // Choosing the tier that a score or a default gives still counts: it keeps that tier when they change.
                if (option !== mine?.tier || option === 'never') change(option);
              }}
            >
              {TIER_NAMES[option]}
            </button>
          );
        })}
      </div>
      <p class="source">
        {SOURCES[source]}
        {mine && (
          <Button
            kind="quiet"
            label={`Reset ${subject}`}
            onPress={() => {
              change();
            }}
          >
            Reset
          </Button>
        )}
      </p>
      {pending && <ConfirmSettings pending={pending} onClose={setPending.bind(null, undefined)} />}
    </div>
  );
}
