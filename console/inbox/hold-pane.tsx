import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { HoldDetail } from '../../src/holds/views.js';
import { isPending } from '../../src/store/hold.js';
import { usePoll } from '../api/hooks.js';
import { formatNeeds } from '../components/format.js';
import { Fact, RelativeTime } from '../components/layout.js';
import { PostureTiles } from '../components/posture.js';
import { ShownFacts } from '../components/shown.js';
import { Loaded } from '../components/states.js';
import { SafeText } from '../components/text.js';
import { Body } from './body.js';
import { HoldDecision } from './hold-decision.js';
import { Status } from './status.js';

function Facts({ hold }: { hold: HoldDetail }): VNode {
  const { request } = hold;
  return (
    <dl class="facts">
      <Fact name="Service" text={hold.service} />
      <Fact name="Rule" code={hold.rule} />
      <Fact name="Request" code={`${hold.method} ${request?.target ?? hold.path}`} />
      <Fact name="Call" code={hold.call} />
      <Fact name="Content type" code={request?.content_type} />
      <Fact name="Class" text={hold.classes.join(', ')} />
      <Fact name="Expires">{isPending(hold) && <RelativeTime at={hold.expires_at} />}</Fact>
      <Fact name="Attempts">{hold.attempts > 1 && hold.attempts}</Fact>
      <Fact name="Approved by">
        {hold.approvals.length > 0 &&
          hold.approvals.map(({ by, role, at }) => (
            <div key={by + at}>
              {by} ({role}), <RelativeTime at={at} />
            </div>
          ))}
      </Fact>
      <Fact name="Note" text={hold.note} />
      <Fact name="Hold" code={hold.id} />
    </dl>
  );
}

/** Shows one hold for review. It stays open after the decision, to show the result. */
export function HoldPane({ id, onFinished }: { id: string; onFinished: () => void }): VNode {
  const [seconds, setSeconds] = useState(3);
  const polled = usePoll<HoldDetail>(`/holds/${id}`, seconds);
  const status = polled.data?.status;
  useEffect(() => {
    if (status === undefined) return;
    setSeconds(status === 'released' ? 1 : 3);
    if (isPending({ status })) return;
    setSeconds(0);
    onFinished();
  }, [status]);

  return (
    <Loaded from={polled}>
      {(hold) => {
        const { request, response } = hold;
        // A hold that lacks a timing lane lists `lane` in its needs, unless timing is waived.
        const timingWaived = !hold.needs.includes('lane');
        return (
          <>
            <div class="pane-content">
              <header>
                <div class="row">
                  <h2 class="grow">{hold.action}</h2>
                  <Status status={hold.status} />
                </div>
                <p class="muted">
                  From <b>{hold.actor}</b> to <b>{hold.recipient}</b>, <RelativeTime at={hold.created_at} />
                </p>
              </header>
              <ShownFacts shown={hold.shown} />
              <p class={hold.status === 'held' ? 'notice hold' : 'notice'}>
                <span>
                  {hold.status === 'held' && <b>Needs {formatNeeds(hold.needs)}. </b>}
                  <SafeText>{hold.reason}</SafeText>
                </span>
              </p>
              <Facts hold={hold} />
              {request && <Body title="Body" body={request.body} isBase64={request.body_encoding === 'base64'} />}
              {response && (
                <Body
                  title={`The agent answered ${response.status}`}
                  body={response.body}
                  truncated={response.truncated}
                />
              )}
              {hold.status === 'held' && (
                <PostureTiles posture={hold.route_posture} floor={hold.required_posture} timingWaived={timingWaived} />
              )}
            </div>
            {isPending(hold) && <HoldDecision hold={hold} />}
          </>
        );
      }}
    </Loaded>
  );
}
