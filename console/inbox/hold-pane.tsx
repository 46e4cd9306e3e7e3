import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { HoldForReview } from '../../src/servers/admin/endpoints/holds.js';
import { isPending } from '../../src/store/hold.js';
import { linkTo } from '../api/address.js';
import { usePoll } from '../api/hooks.js';
import { formatNeeds } from '../components/format.js';
import { Fact, RelativeTime } from '../components/layout.js';
import { PostureTiles } from '../components/posture.js';
import { ShownFacts } from '../components/shown.js';
import { Loaded } from '../components/states.js';
import { readableUrl, SafeText } from '../components/text.js';
import { Approvers } from './approvers.js';
import { Body } from './body.js';
import { HoldDecision } from './hold-decision.js';
import { Status } from './status.js';

const NOTICE_TONES: Partial<Record<HoldForReview['status'], string>> = { held: 'hold', failed: 'reject' };

function Outcome({ hold }: { hold: HoldForReview }): VNode {
  const { status, needs, reason, attempts } = hold;
  const decider = status === 'rejected' ? hold.steps.at(-1)?.by : undefined;
  // Until a delivery has been tried, the reason of a released hold is only its posture.
  const text = status === 'released' && attempts < 2 ? 'It has all that it needs.' : reason;
  return (
    <p class={`notice ${NOTICE_TONES[status] ?? ''}`} aria-live="polite">
      <span>
        {status === 'held' && <b>Needs {formatNeeds(needs)}. </b>}
        {status === 'failed' && <b>It did not go through. </b>}
        {decider ? `${decider} rejected it.` : <SafeText>{text}</SafeText>}
      </span>
    </p>
  );
}

function Details({ hold }: { hold: HoldForReview }): VNode {
  // A hold that lacks a timing lane lists `lane` in its needs, unless timing is waived.
  const timingWaived = !hold.needs.includes('lane');
  return (
    <>
      <dl class="facts">
        <Fact name="Class" text={hold.classes.join(', ')} />
        <Fact name="Content type" code={hold.request?.content_type} />
        <Fact name="Expires">{isPending(hold) && <RelativeTime at={hold.expires_at} />}</Fact>
        <Fact name="Attempts">{hold.attempts > 1 && hold.attempts}</Fact>
        <Fact name="Hold" code={hold.id} />
        <Fact name="History">
          <a href={linkTo('activity', { hold: hold.id })}>Read its whole story</a>
        </Fact>
      </dl>
      {hold.status === 'held' && (
        <details>
          <summary>
            Posture {hold.route_posture}, floor {hold.required_posture}
          </summary>
          <PostureTiles posture={hold.route_posture} floor={hold.required_posture} timingWaived={timingWaived} />
        </details>
      )}
    </>
  );
}

function Content({ hold }: { hold: HoldForReview }): VNode {
  const { request, response } = hold;
  return (
    <div class="pane-content">
      <header>
        <div class="row">
          <h2 class="grow">{hold.action}</h2>
          <Status {...hold} />
        </div>
        <p class="muted">
          From <b>{hold.actor}</b> to <b>{hold.service ?? hold.recipient}</b>, <RelativeTime at={hold.created_at} />
        </p>
      </header>
      <ShownFacts shown={hold.shown} />
      <Outcome hold={hold} />
      <Approvers hold={hold} />
      <dl class="facts">
        <Fact name="Note" text={hold.status === 'rejected' ? hold.note : undefined} />
        <Fact name="Rule" code={hold.rule} />
        <Fact name="Call" code={hold.call} />
        <Fact name="Request" code={`${hold.method} ${readableUrl(request?.target ?? hold.path)}`} />
      </dl>
      {response && (
        <Body title={`The agent answered ${response.status}`} body={response.body} truncated={response.truncated} />
      )}
      {request && (
        <Body
          title="Body"
          body={request.body}
          isBase64={request.body_encoding === 'base64'}
          contentType={request.content_type}
          truncated={request.truncated}
        />
      )}
      <Details hold={hold} />
    </div>
  );
}

/** Shows one hold for review, and follows it after the decision: a pass that has been used can still fail. */
export function HoldPane({ id, onFinished }: { id: string; onFinished: () => void }): VNode {
  const seconds = useRef(1);
  const polled = usePoll<HoldForReview>(`/holds/${encodeURIComponent(id)}`, seconds.current);
  const status = polled.data?.status;
  seconds.current = status === 'held' || status === 'released' ? 1.5 : 4;
  useEffect(() => {
    if (status !== undefined && status !== 'held') onFinished();
  }, [status]);

  return (
    <Loaded from={polled}>
      {(hold) => (
        <>
          <Content hold={hold} />
          <HoldDecision hold={hold} />
        </>
      )}
    </Loaded>
  );
}
