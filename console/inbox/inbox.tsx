import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChannelView } from '../../src/evidence/channels.js';
import type { ClaimView } from '../../src/evidence/claims/records.js';
import { withQuery } from '../api/client.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { Switch } from '../components/controls.js';
import { Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, Loaded } from '../components/states.js';
import { Holds } from './holds.js';
import { Claim, Proposal } from './review-cards.js';

const PAGE_SIZE = 20;

function withCount(name: string, items: readonly unknown[] = [], next?: string): string {
  return items.length > 0 ? `${name} (${items.length}${next ? '+' : ''})` : name;
}

export function Inbox(): VNode {
  const isOperator = useSignedIn().me.role === 'operator';
  const [tab, setTab] = useState<'holds' | 'snaft' | 'claims'>('holds');
  const pages = usePages(tab);
  const pathOf = (kind: typeof tab, status: string): string | undefined =>
    isOperator
      ? withQuery(`/${kind}`, { status, limit: PAGE_SIZE, after: tab === kind ? pages.after : undefined })
      : undefined;
  const snaft = usePoll<{ proposals: ChannelView[]; next?: string }>(
    pathOf('snaft', 'pending'),
    tab === 'snaft' ? 5 : 15,
  );
  const claimed = usePoll<{ claims: ClaimView[]; next?: string }>(
    pathOf('claims', 'review'),
    tab === 'claims' ? 5 : 15,
  );

  return (
    <div class="view inbox">
      <Heading
        title="Inbox"
        lead={isOperator ? 'What waits for a person to decide.' : 'What your agents are waiting to do.'}
      >
        {isOperator && (
          <Switch
            label="Kind"
            value={tab}
            onChange={setTab}
            options={[
              ['holds', 'Held requests'],
              ['snaft', withCount('Proposals', snaft.data?.proposals, snaft.data?.next)],
              ['claims', withCount('Claims', claimed.data?.claims, claimed.data?.next)],
            ]}
          />
        )}
      </Heading>
      {tab === 'holds' && <Holds />}
      {tab === 'snaft' && (
        <Loaded from={snaft}>
          {({ proposals, next }) => (
            <div class="stack">
              {proposals.map((proposal, position) => (
                <Proposal key={proposal.proposal_id} proposal={proposal} position={position} />
              ))}
              {proposals.length === 0 && (
                <div class="card">
                  <Empty icon="admit" title="No proposals are waiting">
                    An actor that asks for a SNAFT channel appears here until it is answered.
                  </Empty>
                </div>
              )}
              <Pager pages={pages} next={next} />
            </div>
          )}
        </Loaded>
      )}
      {tab === 'claims' && (
        <Loaded from={claimed}>
          {({ claims, next }) => (
            <div class="stack">
              {claims.map((claim, position) => (
                <Claim key={claim.domain + claim.public_key} claim={claim} position={position} />
              ))}
              {claims.length === 0 && (
                <div class="card">
                  <Empty icon="admit" title="No claims are waiting">
                    A completed claim to a name appears here for review.
                  </Empty>
                </div>
              )}
              <Pager pages={pages} next={next} />
            </div>
          )}
        </Loaded>
      )}
    </div>
  );
}
