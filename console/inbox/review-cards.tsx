import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChannelView } from '../../src/evidence/channels.js';
import type { ClaimView } from '../../src/evidence/claims/records.js';
import type { ToolView } from '../../src/evidence/tools/view.js';
import { useAction } from '../api/hooks.js';
import { Button, TextInput } from '../components/controls.js';
import { formatDuration } from '../components/format.js';
import { Fact, RelativeTime } from '../components/layout.js';
import { ErrorNotice } from '../components/states.js';
import { SafeText } from '../components/text.js';
import { useTimeout } from '../components/timeout.js';

const CLICK_DELAY_MILLISECONDS = 700;

/** False for a moment after a card appears or moves, so that a click meant for another does not land on it. */
function useIsClickable(position: number): boolean {
  const [stablePosition, setStablePosition] = useState<number>();
  useTimeout(position, CLICK_DELAY_MILLISECONDS, () => {
    setStablePosition(position);
  });
  return stablePosition === position;
}

function Card({ title, at, children }: { title: string; at: string; children: ComponentChildren }): VNode {
  return (
    <article class="card padded" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        <RelativeTime at={at} />
      </div>
      {children}
    </article>
  );
}

export function Proposal({ proposal, position }: { proposal: ChannelView; position: number }): VNode {
  const { send, busy, error } = useAction();
  const inactive = !useIsClickable(position) || busy;
  const [note, setNote] = useState('');
  const decide = (step: 'accept' | 'reject') => (): void => {
    const message = `${step === 'accept' ? 'Accepted' : 'Rejected'} the proposal from ${proposal.from}.`;
    send(['POST', `/snaft/${proposal.proposal_id}/${step}`, { note: note.trim() || undefined }], () => message);
  };
  return (
    <Card title={`${proposal.from} asks for a channel to ${proposal.to}`} at={proposal.created_at}>
      <dl class="facts">
        <Fact name="Stated intent" text={proposal.intent} />
        <Fact name="Scope" code={proposal.scope.join(', ')} />
        <Fact name="Open for">{formatDuration(proposal.ttl)}</Fact>
        <Fact name="Once accepted">Its requests that wait only for this channel are released.</Fact>
        <Fact name="Lapses">
          <RelativeTime at={proposal.expires_at} />
        </Fact>
      </dl>
      <ErrorNotice>{error}</ErrorNotice>
      <div class="row">
        <TextInput label="Note for the proposer (optional)" value={note} onChange={setNote} />
        <Button kind="primary" inactive={inactive} onPress={decide('accept')}>
          Accept
        </Button>
        <Button kind="danger" inactive={inactive} onPress={decide('reject')}>
          Reject
        </Button>
      </div>
    </Card>
  );
}

/** The approval names the displayed key, so that it cannot apply to a later claim with another key. */
export function Claim({ claim, position }: { claim: ClaimView; position: number }): VNode {
  const { send, busy, error } = useAction();
  const inactive = !useIsClickable(position) || busy;
  const { domain, public_key, verifications } = claim;
  const controlled = verifications.map(({ channel, controls }) => `${controls} (${channel})`);
  const approve = (): void => {
    send(['POST', `/claims/${domain}/approve`, { public_key }], () => `${domain} is now in the directory.`);
  };
  const remove = (): void => {
    send(['DELETE', `/claims/${domain}`, { in_review_with: public_key }], () => `Rejected the claim to ${domain}.`);
  };
  return (
    <Card title={`A key claims the name ${domain}`} at={claim.created_at}>
      <dl class="facts">
        <Fact name="Key" code={public_key} />
        <Fact name="Description" text={claim.description} />
        <Fact name="Capabilities" text={claim.capabilities.join(', ')} />
        <Fact name="Has shown control of" text={controlled.join(', ') || 'nothing'} />
        <Fact name="Lapses">{claim.expires_at && <RelativeTime at={claim.expires_at} />}</Fact>
      </dl>
      <ErrorNotice>{error}</ErrorNotice>
      <div class="row">
        <Button kind="primary" inactive={inactive} onPress={approve}>
          Approve
        </Button>
        <Button kind="danger" inactive={inactive} onPress={remove}>
          Reject
        </Button>
      </div>
    </Card>
  );
}

const LINE_TAGS = { '+': 'ins', '-': 'del', ' ': 'span' } as const;

/** The acceptance names the displayed hash, so that it cannot apply to a later change. */
export function Tool({ tool, position }: { tool: ToolView; position: number }): VNode {
  const { send, busy, error } = useAction();
  const inactive = !useIsClickable(position) || busy;
  const { route, name, hash, status, difference } = tool;
  const accept = (): void => {
    send(['POST', '/tools/accept', { route, name, hash }], () => `Accepted the tool ${name}.`);
  };
  return (
    <Card title={`A tool on ${route} ${status === 'new' ? 'is new' : 'has changed'}`} at={tool.seen_at}>
      <dl class="facts">
        <Fact name="Name" text={name} />
        <Fact name="Until it is accepted">It is left out of lists, and calls to it are denied.</Fact>
      </dl>
      <div class="body">
        <pre class="difference raw">
          {difference.map(({ sign, text }, index) => {
            const Line = LINE_TAGS[sign];
            return (
              <Line key={index} class={{ '+': 'admit', '-': 'reject', ' ': '' }[sign]}>
                {sign} <SafeText>{text}</SafeText>
              </Line>
            );
          })}
        </pre>
      </div>
      <ErrorNotice>{error}</ErrorNotice>
      <div class="row">
        <Button kind="primary" inactive={inactive} onPress={accept}>
          Accept
        </Button>
      </div>
    </Card>
  );
}
