import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActivityEvent } from '../../src/notifications/activity-event.js';
import { linkTo } from '../api/address.js';
import { usePoll } from '../api/hooks.js';
import { Icon } from '../components/icon.js';
import { RelativeTime } from '../components/layout.js';
import { ShownLine } from '../components/shown.js';
import { Empty, Loaded } from '../components/states.js';
import { readableUrl, SafeText } from '../components/text.js';

const INITIAL_LIMIT = 8;
const LIMIT_STEP = 50;

const EVENT_STYLES = {
  acted: { tone: 'admit', verb: 'was allowed to do' },
  held: { tone: 'hold', verb: 'asked to do' },
  refused: { tone: 'reject', verb: 'was refused' },
  failed: { tone: 'reject', verb: 'failed to do' },
  withheld: { tone: 'hold', verb: 'withheld a tool from' },
} as const;

export function Feed({ owner }: { owner: string }): VNode {
  const [shown, setShown] = useState(INITIAL_LIMIT);
  const polled = usePoll<{ feed: ActivityEvent[] }>(`/owners/${owner}/feed?limit=${shown}`, 5);
  return (
    <section class="card padded" aria-label="Feed">
      <h2>Feed</h2>
      <p class="muted small">
        The newest of each agent. <a href="#activity">Activity</a> has everything.
      </p>
      <Loaded from={polled}>
        {({ feed }) => (
          <>
            {feed.length === 0 && (
              <Empty icon="activity" title="Nothing yet">
                What the agents do, ask for and are refused shows here.
              </Empty>
            )}
            <ol class="feed">
              {feed.map(({ type, actor, action, at, request, rule, reason, ...event }) => (
                <li>
                  <span class={`dot ${EVENT_STYLES[type].tone}`}>
                    <Icon name={EVENT_STYLES[type].tone} />
                  </span>
                  <div>
                    <p>
                      {actor} {event.retrying ? 'has yet to get through with' : EVENT_STYLES[type].verb}{' '}
                      <b>{event.hold ? <a href={linkTo('inbox', { hold: event.hold })}>{action}</a> : action}</b>
                    </p>
                    <ShownLine shown={event.shown} />
                    {(rule ?? type === 'failed') && (
                      <p class="small" title={rule}>
                        {reason}
                      </p>
                    )}
                    <p class="muted small">
                      <RelativeTime at={at} />
                      {request && (
                        <>
                          {' '}
                          · <SafeText>{readableUrl(request)}</SafeText>
                        </>
                      )}
                    </p>
                  </div>
                </li>
              ))}
            </ol>
            {feed.length >= shown && (
              <button
                onClick={() => {
                  setShown(shown + LIMIT_STEP);
                }}
              >
                Show more
              </button>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
