import type { VNode } from 'preact';
import { shortened } from '../../src/core/text.js';
import type { HoldView } from '../../src/holds/views.js';
import type { HoldGroupView } from '../../src/servers/admin/endpoints/holds.js';
import { formatCount } from '../components/format.js';
import { Icon } from '../components/icon.js';
import { RelativeTime } from '../components/layout.js';
import { ShownLine } from '../components/shown.js';
import { readableUrl, SafeText } from '../components/text.js';
import type { Row } from './rows.js';
import { Status } from './status.js';

const MAX_CALL_LENGTH = 80;

/** What a hold asks for, in a line or two. */
export function HoldGist({ hold: { shown, call, preview, method, path } }: { hold: HoldView }): VNode {
  return (
    <>
      <ShownLine shown={shown} />
      {preview && (
        <span class="shown preview">
          <SafeText>{preview}</SafeText>
        </span>
      )}
      {(call ?? !(shown ?? preview)) && (
        <code class="call">
          <SafeText>{shortened(call ?? `${method} ${readableUrl(path)}`, MAX_CALL_LENGTH)}</SafeText>
        </code>
      )}
    </>
  );
}

function HoldSummary({ hold }: { hold: HoldView }): VNode {
  const { status, agreed_by: agreed, approvals_needed: needed, needs } = hold;
  return (
    <div class="summary">
      <b>{hold.action}</b>
      <RelativeTime at={hold.created_at} />
      <HoldGist hold={hold} />
      <span class="from">
        {hold.actor}
        {hold.classes.map((name) => (
          <span key={name} class="tag">
            <SafeText>{name}</SafeText>
          </span>
        ))}
      </span>
      {status === 'held' ? (
        <span class="needs muted">{agreed ? `${agreed.length} of ${needed} agreed` : `needs ${needs.join(', ')}`}</span>
      ) : (
        <Status {...hold} />
      )}
      {hold.rule && <span class="rule muted small">{hold.rule}</span>}
    </div>
  );
}

function GroupSummary({ group: { actor, action, count, holds } }: { group: HoldGroupView }): VNode {
  return (
    <>
      <span class="grow">
        <b>{action}</b> from {actor}
      </span>
      <span class="all">
        {count > holds.length ? 'Show all' : 'Only these'} {formatCount(count)} <Icon name="next" />
      </span>
    </>
  );
}

interface HoldListProps {
  rows: readonly Row[];
  cursor: string | undefined;
  picked: ReadonlyMap<string, unknown>;
  onPick: (hold: HoldView) => void;
  onOpen: (row: Row) => void;
}

/** The list is a single tab stop, whose keys are in `keys.ts`. */
export function HoldList({ rows, cursor, picked, onPick, onOpen }: HoldListProps): VNode {
  return (
    <ul class="holds" role="listbox" aria-label="Holds" tabIndex={0} aria-activedescendant={cursor}>
      {rows.map((row) => {
        const { id, hold, group } = row;
        const isPickable = hold?.status === 'held';
        return (
          <li
            key={id}
            id={id}
            role="option"
            class={group && 'group'}
            aria-selected={id === cursor}
            aria-checked={isPickable ? picked.has(id) : undefined}
            onClick={({ target }) => {
              if (hold && target instanceof Element && target.closest('.pick')) onPick(hold);
              else onOpen(row);
            }}
          >
            {isPickable && (
              <span class="pick" title="Select">
                <Icon name="admit" />
              </span>
            )}
            {group ? <GroupSummary group={group} /> : <HoldSummary hold={hold} />}
          </li>
        );
      })}
    </ul>
  );
}
