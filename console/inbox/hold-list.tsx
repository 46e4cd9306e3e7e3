import type { TargetedKeyboardEvent, VNode } from 'preact';
import { shortened } from '../../src/core/text.js';
import type { HoldView } from '../../src/holds/views.js';
import { RelativeTime } from '../components/layout.js';
import { ShownLine } from '../components/shown.js';
import { SafeText } from '../components/text.js';
import { Status } from './status.js';

const MAX_CALL_LENGTH = 80;

interface HoldListProps {
  holds: readonly HoldView[];
  selected: string | undefined;
  onSelect: (id: string) => void;
  onOpen: (id: string) => void;
}

/** The list is a single tab stop. Arrow keys move the selection, and Enter opens the selected hold. */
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
          <RelativeTime at={hold.created_at} />
          <ShownLine shown={hold.shown} />
          {hold.call && (
            <code class="call">
              <SafeText>{shortened(hold.call, MAX_CALL_LENGTH)}</SafeText>
            </code>
          )}
          <span class="from">
            {hold.actor}
            {hold.classes.map((name) => (
              <span key={name} class="tag">
                <SafeText>{name}</SafeText>
              </span>
            ))}
          </span>
          {hold.status === 'held' ? (
            <span class="needs muted">needs {hold.needs.join(', ')}</span>
          ) : (
            <Status status={hold.status} />
          )}
          {hold.rule && <span class="rule muted small">{hold.rule}</span>}
        </li>
      ))}
    </ul>
  );
}
