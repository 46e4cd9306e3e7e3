import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActivityEvent } from '../../src/notifications/activity-event.js';
import { usePoll } from '../api/hooks.js';
import { Icon } from '../parts/icon.js';
import { When } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { Text } from '../parts/text.js';

const FIRST = 8;
const MORE = 50;

const TELLINGS = {
  acted: { tone: 'admit', verb: 'did' },
  held: { tone: 'hold', verb: 'asked to do' },
  refused: { tone: 'reject', verb: 'was refused' },
} as const;

export function Feed({ owner }: { owner: string }): VNode {
  const [shown, setShown] = useState(FIRST);
  const polled = usePoll<{ feed: ActivityEvent[] }>(`/owners/${owner}/feed?limit=${shown + 1}`, 5);
  return (
    <section class="card padded" aria-label="Feed">
      <h2>Feed</h2>
      <Loaded from={polled}>
        {({ feed }) => (
          <>
            {feed.length === 0 && (
              <Empty icon="activity" title="Nothing yet">
                What the agents do, ask for and are refused shows here.
              </Empty>
            )}
            <ol class="feed">
              {feed.slice(0, shown).map(({ type, actor, action, at, request }) => (
                <li>
                  <span class={`dot ${TELLINGS[type].tone}`}>
                    <Icon name={TELLINGS[type].tone} />
                  </span>
                  <div>
                    <p>
                      {actor} {TELLINGS[type].verb} <b>{action}</b>
                    </p>
                    <p class="muted small">
                      <When at={at} />
                      {request && (
                        <>
                          {' '}
                          · <Text>{request}</Text>
                        </>
                      )}
                    </p>
                  </div>
                </li>
              ))}
            </ol>
            {feed.length > shown && (
              <button
                onClick={() => {
                  setShown(shown + MORE);
                }}
              >
                Show older
              </button>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}
