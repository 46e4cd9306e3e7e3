import type { ComponentProps, VNode } from 'preact';
import type { ChannelView } from '../../src/evidence/channels.js';
import type { ClaimView } from '../../src/evidence/claims/records.js';
import type { ToolView } from '../../src/evidence/tools/view.js';
import { useParameter } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { type Polled, usePoll, useSignedIn } from '../api/hooks.js';
import { Switch } from '../components/controls.js';
import { formatCount } from '../components/format.js';
import { Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, Loaded } from '../components/states.js';
import { Holds } from './holds.js';
import { Notices } from './notices.js';
import { Claim, Proposal, Tool } from './review-cards.js';

const PAGE_SIZE = 20;
const KINDS = ['holds', 'snaft', 'claims', 'tools'] as const;

const KIND_NAMES = { holds: 'Requests', snaft: 'Proposals', claims: 'Claims', tools: 'Tools' };

type CardsProps = ComponentProps<typeof Pager> & { noun: string; hint: string; children: VNode[] };

function Cards({ noun, hint, children, ...paging }: CardsProps): VNode {
  return (
    <div class="stack">
      {children}
      {children.length === 0 && (
        <div class="card">
          <Empty icon="admit" title={`No ${noun} are waiting`}>
            {hint}
          </Empty>
        </div>
      )}
      <Pager {...paging} />
    </div>
  );
}

export function Inbox(): VNode {
  const { me, inbox } = useSignedIn();
  const isOperator = me.role === 'operator';
  const [tab, setTab] = useParameter<(typeof KINDS)[number]>('kind', 'holds', {
    allowed: isOperator ? KINDS : [],
    resets: ['after', 'hold'],
  });
  const pages = usePages();
  function useList<List>(kind: typeof tab, status?: string): Polled<List & { next?: string }> {
    const path = withQuery(`/${kind}`, { status, limit: PAGE_SIZE, after: pages.after });
    return usePoll(tab === kind ? path : undefined, 5);
  }
  const snaft = useList<{ proposals: ChannelView[] }>('snaft', 'pending');
  const claimed = useList<{ claims: ClaimView[] }>('claims', 'review');
  const withheld = useList<{ tools: ToolView[] }>('tools');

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
            options={KINDS.map((kind) => {
              const count = inbox?.waiting[kind] ?? 0;
              return [kind, count > 0 ? `${KIND_NAMES[kind]} (${formatCount(count)})` : KIND_NAMES[kind]];
            })}
          />
        )}
      </Heading>
      <Notices />
      {tab === 'holds' && <Holds />}
      {tab === 'snaft' && (
        <Loaded from={snaft}>
          {({ proposals, next }) => (
            <Cards
              pages={pages}
              next={next}
              noun="proposals"
              hint="An actor that asks for a SNAFT channel appears here until it is answered."
            >
              {proposals.map((proposal, position) => (
                <Proposal key={proposal.proposal_id} proposal={proposal} position={position} />
              ))}
            </Cards>
          )}
        </Loaded>
      )}
      {tab === 'claims' && (
        <Loaded from={claimed}>
          {({ claims, next }) => (
            <Cards pages={pages} next={next} noun="claims" hint="A completed claim to a name appears here for review.">
              {claims.map((claim, position) => (
                <Claim key={claim.domain + claim.public_key} claim={claim} position={position} />
              ))}
            </Cards>
          )}
        </Loaded>
      )}
      {tab === 'tools' && (
        <Loaded from={withheld}>
          {({ tools, next }) => (
            <Cards
              pages={pages}
              next={next}
              noun="tools"
              hint="On a route with pin_tools, a new or changed tool appears here."
            >
              {tools.map((tool, position) => (
                <Tool key={tool.hash} tool={tool} position={position} />
              ))}
            </Cards>
          )}
        </Loaded>
      )}
    </div>
  );
}
