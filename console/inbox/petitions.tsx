import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChannelView } from '../../src/evidence/channels.js';
import type { ClaimView } from '../../src/evidence/claims/records.js';
import { useAction } from '../api/hooks.js';
import { Button, Line } from '../parts/controls.js';
import { formatSpan } from '../parts/format.js';
import { Fact, When } from '../parts/layout.js';
import { Problem } from '../parts/states.js';
import { Text } from '../parts/text.js';
import { useTimeout } from '../parts/timeout.js';

const SETTLING_MILLISECONDS = 700;

/** False for a moment after a card appears or moves, so that a click meant for another does not land on it. */
function useSettled(place: number): boolean {
  const [settledAt, setSettledAt] = useState<number>();
  useTimeout(place, SETTLING_MILLISECONDS, () => {
    setSettledAt(place);
  });
  return settledAt === place;
}

function Card({ title, at, children }: { title: string; at: string; children: ComponentChildren }): VNode {
  return (
    <article class="card padded" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        <When at={at} />
      </div>
      {children}
    </article>
  );
}

export function Proposal({ proposal, place }: { proposal: ChannelView; place: number }): VNode {
  const { run, busy, error } = useAction();
  const off = !useSettled(place) || busy;
  const [note, setNote] = useState('');
  const take = (step: 'accept' | 'reject') => (): void => {
    run(async (connection) => {
      await connection.change('POST', `/snaft/${proposal.proposal_id}/${step}`, { note: note.trim() || undefined });
      return `${step === 'accept' ? 'Accepted' : 'Rejected'} the proposal from ${proposal.from}.`;
    });
  };
  return (
    <Card title={`${proposal.from} asks for a channel to ${proposal.to}`} at={proposal.created_at}>
      <dl class="facts">
        <Fact name="Stated intent">{proposal.intent && <Text>{proposal.intent}</Text>}</Fact>
        <Fact name="Scope">
          <code>
            <Text>{proposal.scope.join(', ')}</Text>
          </code>
        </Fact>
        <Fact name="Open for">{formatSpan(proposal.ttl)}</Fact>
        <Fact name="Lapses">
          <When at={proposal.expires_at} />
        </Fact>
      </dl>
      <Problem>{error}</Problem>
      <div class="row">
        <Line label="Note for the proposer (optional)" value={note} onChange={setNote} />
        <Button kind="primary" off={off} onPress={take('accept')}>
          Accept
        </Button>
        <Button kind="danger" off={off} onPress={take('reject')}>
          Reject
        </Button>
      </div>
    </Card>
  );
}

/** An approval names the key on show, so that it cannot go to one that has since taken its place. */
export function Claim({ claim, place }: { claim: ClaimView; place: number }): VNode {
  const { run, busy, error } = useAction();
  const off = !useSettled(place) || busy;
  const { domain, public_key, verifications } = claim;
  const approve = (): void => {
    run(async (connection) => {
      await connection.change('POST', `/claims/${domain}/approve`, { public_key });
      return `${domain} is now in the directory.`;
    });
  };
  const remove = (): void => {
    run(async (connection) => {
      await connection.change('DELETE', `/claims/${domain}`);
      return `Rejected the claim to ${domain}.`;
    });
  };
  return (
    <Card title={`A key claims the name ${domain}`} at={claim.created_at}>
      <dl class="facts">
        <Fact name="Key">
          <code>{public_key}</code>
        </Fact>
        <Fact name="Description">{claim.description && <Text>{claim.description}</Text>}</Fact>
        <Fact name="Capabilities">{claim.capabilities.length > 0 && <Text>{claim.capabilities.join(', ')}</Text>}</Fact>
        <Fact name="Has shown control of">
          <Text>
            {verifications.map(({ channel, controls }) => `${controls} (${channel})`).join(', ') || 'nothing'}
          </Text>
        </Fact>
        <Fact name="Lapses">{claim.expires_at && <When at={claim.expires_at} />}</Fact>
      </dl>
      <Problem>{error}</Problem>
      <div class="row">
        <Button kind="primary" off={off} onPress={approve}>
          Approve
        </Button>
        <Button kind="danger" off={off} onPress={remove}>
          Reject
        </Button>
      </div>
    </Card>
  );
}
