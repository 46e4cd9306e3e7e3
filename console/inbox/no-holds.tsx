import type { VNode } from 'preact';
import { linkTo } from '../api/address.js';
import { useSignedIn } from '../api/hooks.js';
import { pluralize } from '../components/format.js';
import { Empty } from '../components/states.js';
import { type HoldFilter, isUnfiltered } from './rows.js';

const OTHER_KINDS = [
  ['snaft', 'proposal'],
  ['claims', 'claim'],
  ['tools', 'tool'],
] as const;

/** An empty list. It says that nothing is waiting only when nothing of any kind is. */
export function NoHolds({ filter, hasMore }: { filter: HoldFilter; hasMore: boolean }): VNode | null {
  const { inbox } = useSignedIn();
  if (!isUnfiltered(filter)) {
    return (
      <Empty icon="inbox" title={hasMore ? 'No match so far' : 'No such holds'}>
        {hasMore ? 'There are more to search on the next page.' : <a href="#inbox">See all that is waiting</a>}
      </Empty>
    );
  }
  if (!inbox || inbox.waiting.holds > 0) return <p class="loading">Loading…</p>;
  const links = OTHER_KINDS.filter(([kind]) => inbox.waiting[kind] > 0).map(([kind, noun]) => (
    <a href={linkTo('inbox', { kind })}>{pluralize(inbox.waiting[kind], noun)} to review</a>
  ));
  if (inbox.released > 0) {
    const text = `${pluralize(inbox.released, 'approved request')} yet to go through`;
    links.push(<a href={linkTo('inbox', { status: 'released' })}>{text}</a>);
  }
  return links.length > 0 ? (
    <Empty icon="inbox" title="No request needs a decision">
      <span class="stack">{links}</span>
    </Empty>
  ) : (
    <Empty icon="admit" title="Nothing is waiting">
      A request that needs a person appears here as soon as it is held.
    </Empty>
  );
}
