import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { HoldView } from '../../src/holds/views.js';
import type { Verb } from '../../src/servers/admin/endpoints/hold-decisions.js';
import { Button, Checkbox } from '../components/controls.js';
import { formatCount } from '../components/format.js';

export interface Picks {
  /** The waiting holds on screen. */
  available: readonly HoldView[];
  /** Each as it was when it was picked. A hold that arrives later is never added. */
  picked: ReadonlyMap<string, HoldView>;
  toggle: (hold: HoldView) => void;
  toggleAll: () => void;
  clear: () => void;
}

/** The holds that are ticked in one list. Those that leave the screen stop counting. */
export function usePicks(list: string, available: readonly HoldView[]): Picks {
  const [state, setState] = useState<{ list: string; holds: readonly HoldView[] }>({ list, holds: [] });
  if (state.list !== list) setState({ list, holds: [] });
  const onScreen = new Set(available.map(({ id }) => id));
  const holds = state.list === list ? state.holds.filter(({ id }) => onScreen.has(id)) : [];
  const picked = new Map(holds.map((hold) => [hold.id, hold]));
  const pick = (next: readonly HoldView[]): void => {
    setState({ list, holds: next });
  };
  return {
    available,
    picked,
    toggle(hold) {
      pick(picked.has(hold.id) ? holds.filter(({ id }) => id !== hold.id) : [...holds, hold]);
    },
    toggleAll() {
      pick(picked.size === available.length ? [] : available);
    },
    clear() {
      pick([]);
    },
  };
}

export function PickBar({ picks, onDecide }: { picks: Picks; onDecide: (verb: Verb) => void }): VNode | null {
  const { available, picked, toggleAll } = picks;
  if (available.length < 2 && picked.size === 0) return null;
  const button = (verb: Verb, text: string): VNode => (
    <Button
      kind={verb === 'approve' ? 'primary' : 'danger'}
      onPress={() => {
        onDecide(verb);
      }}
    >
      {text} {formatCount(picked.size)}
    </Button>
  );
  return (
    <div class="pick-bar">
      <span class="grow">
        <Checkbox
          label={picked.size > 0 ? 'All' : `Select the ${formatCount(available.length)} shown`}
          value={picked.size === available.length}
          onChange={toggleAll}
        />
      </span>
      {picked.size > 0 && button('approve', 'Approve')}
      {picked.size > 0 && button('reject', 'Reject')}
    </div>
  );
}
