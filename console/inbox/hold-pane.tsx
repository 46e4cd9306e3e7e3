import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { HoldDetail } from '../../src/holds/hold-views.js';
import { isPending } from '../../src/store/hold.js';
import { usePoll } from '../api/hooks.js';
import { formatNeeds } from '../parts/format.js';
import { Fact, When } from '../parts/layout.js';
import { PostureTiles } from '../parts/posture.js';
import { Loaded } from '../parts/states.js';
import { Text } from '../parts/text.js';
import { Body } from './body.js';
import { Ruling } from './ruling.js';
import { Status } from './status.js';

function Facts({ hold }: { hold: HoldDetail }): VNode {
  const { request } = hold;
  return (
    <dl class="facts">
      <Fact name="Request">
        <code>
          {hold.method} <Text>{request?.target ?? hold.path}</Text>
        </code>
      </Fact>
      <Fact name="Call">
        {hold.call && (
          <code>
            <Text>{hold.call}</Text>
          </code>
        )}
      </Fact>
      <Fact name="Content type">
        {request?.content_type && (
          <code>
            <Text>{request.content_type}</Text>
          </code>
        )}
      </Fact>
      <Fact name="Class">{hold.classes.length > 0 && <Text>{hold.classes.join(', ')}</Text>}</Fact>
      <Fact name="Expires">{isPending(hold) && <When at={hold.expires_at} />}</Fact>
      <Fact name="Attempts">{hold.attempts > 1 && hold.attempts}</Fact>
      <Fact name="Approved by">
        {hold.approvals.length > 0 &&
          hold.approvals.map(({ by, role, at }) => (
            <div key={by + at}>
              {by} ({role}), <When at={at} />
            </div>
          ))}
      </Fact>
      <Fact name="Note">{hold.note && <Text>{hold.note}</Text>}</Fact>
      <Fact name="Hold">
        <code>{hold.id}</code>
      </Fact>
    </dl>
  );
}

/** One hold, with all that a person needs to decide on it. It stays after the decision, to show what came of it. */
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
        // Were a missing lane not waived, a waiting hold would need one.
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
                  From <b>{hold.actor}</b> to <b>{hold.recipient}</b>, <When at={hold.created_at} />
                </p>
              </header>
              <p class={hold.status === 'held' ? 'notice hold' : 'notice'}>
                <span>
                  {hold.status === 'held' && <b>Needs {formatNeeds(hold.needs)}. </b>}
                  <Text>{hold.reason}</Text>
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
            {isPending(hold) && <Ruling hold={hold} />}
          </>
        );
      }}
    </Loaded>
  );
}
