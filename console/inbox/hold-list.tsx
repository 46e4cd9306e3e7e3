import type { TargetedKeyboardEvent, VNode } from 'preact';
import { shortened } from '../../src/core/text.js';
import type { HoldView } from '../../src/holds/hold-views.js';
import { When } from '../parts/layout.js';
import { Text } from '../parts/text.js';
import { Status } from './status.js';

const LONGEST_CALL = 80;

interface HoldListProps {
  holds: readonly HoldView[];
  selected: string | undefined;
  onSelect: (id: string) => void;
  onOpen: (id: string) => void;
}

/** One stop for Tab. The arrows move through it, and Enter goes on to the hold. */
export function HoldList({ holds, selected, onSelect, onOpen }: HoldListProps): VNode {
  const at = holds.findIndex(({ id }) => id === selected);

  const onKeyDown = (event: TargetedKeyboardEvent<HTMLUListElement>): void => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const moves: Record<string, number> = {
      ArrowDown: at + 1,
      j: at + 1,
      ArrowUp: at - 1,
      k: at - 1,
      Home: 0,
      End: holds.length - 1,
      Enter: at,
    };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    const index = Math.max(0, move);
    const hold = holds[index];
    if (!hold) return;
    event.currentTarget.children[index]?.scrollIntoView({ block: 'nearest' });
    (event.key === 'Enter' ? onOpen : onSelect)(hold.id);
  };

  return (
    <ul
      class="holds"
      role="listbox"
      aria-label="Holds"
      tabIndex={0}
      aria-activedescendant={holds[at]?.id}
      onKeyDown={onKeyDown}
    >
      {holds.map((hold) => (
        <li
          key={hold.id}
          id={hold.id}
          role="option"
          aria-selected={hold.id === selected}
          onClick={() => {
            onOpen(hold.id);
          }}
        >
          <b>{hold.action}</b>
          <When at={hold.created_at} />
          {hold.call && (
            <code class="call">
              <Text>{shortened(hold.call, LONGEST_CALL)}</Text>
            </code>
          )}
          <span class="from">
            {hold.actor}
            {hold.classes.map((name) => (
              <span key={name} class="tag">
                <Text>{name}</Text>
              </span>
            ))}
          </span>
          {hold.status === 'held' ? (
            <span class="needs">needs {hold.needs.join(', ')}</span>
          ) : (
            <Status status={hold.status} />
          )}
        </li>
      ))}
    </ul>
  );
}
