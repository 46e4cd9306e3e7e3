import type { VNode } from 'preact';
import type { HoldDetail } from '../../src/holds/views.js';
import type { ReceiptPage } from '../../src/servers/admin/endpoints/receipts.js';
import { isPending } from '../../src/store/hold.js';
import { linkTo, useParameter } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll } from '../api/hooks.js';
import { formatDateTime, formatNeeds } from '../components/format.js';
import { Fact, Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { ShownFacts } from '../components/shown.js';
import { Loaded } from '../components/states.js';
import { readableUrl, SafeText } from '../components/text.js';
import { Body } from '../inbox/body.js';
import { ReceiptRow } from './receipt-row.js';

const POLL_SECONDS = 3;
const HOLD_ID = /^h_[\da-z]{1,64}$/;

type Step = HoldDetail['steps'][number];

const TONES: Record<Step['step'], string> = {
  held: 'hold',
  approved: 'admit',
  approval_lapsed: '',
  released: 'admit',
  delivered: 'admit',
  failed: 'reject',
  rejected: 'reject',
  expired: '',
};

function titleOf({ step, by, needs }: Step, { pass }: HoldDetail): string {
  const titles: Record<Step['step'], string> = {
    held: needs?.length ? `Held for ${formatNeeds(needs)}` : 'Held',
    approved: `Approved by ${by}`,
    approval_lapsed: 'An approval no longer counts, because its giver lost the right',
    released: pass ? 'Released, for its caller to make the call again' : 'Released for delivery',
    delivered: pass ? 'Passed' : 'Delivered',
    failed: 'Failed',
    rejected: by ? `Rejected by ${by}` : 'Rejected',
    expired: 'Expired',
  };
  return titles[step];
}

function Steps({ hold }: { hold: HoldDetail }): VNode {
  return (
    <ol class="steps" aria-label="Steps">
      {hold.steps.map((step, index) => (
        <li key={index} class={TONES[step.step]}>
          <b>{titleOf(step, hold)}</b>{' '}
          {step.at && (
            <time class="muted" dateTime={step.at}>
              {formatDateTime(step.at)}
            </time>
          )}
          <dl class="facts">
            <Fact name="Rule" code={step.rules?.join(', ')} />
            <Fact name="Reason" text={step.step === 'released' || step.by ? undefined : step.reason} />
            <Fact name="Note" text={step.note} />
          </dl>
        </li>
      ))}
    </ol>
  );
}

function Story({ hold }: { hold: HoldDetail }): VNode {
  const { request, response } = hold;
  return (
    <>
      <section class="card padded" aria-label="What was asked">
        <h2>
          {hold.actor} asked for {hold.action}
        </h2>
        <ShownFacts shown={hold.shown} />
        <dl class="facts">
          <Fact name="To" text={hold.service ?? hold.recipient} />
          <Fact name="Request" code={`${hold.method} ${readableUrl(request?.target ?? hold.path)}`} />
          <Fact name="Call" code={hold.call} />
          <Fact name="Class" text={hold.classes.join(', ')} />
          <Fact name="Body's SHA-256" code={hold.body_sha256} />
        </dl>
        {request ? (
          <Body
            title="Body"
            body={request.body}
            isBase64={request.body_encoding === 'base64'}
            contentType={request.content_type}
            truncated={request.truncated}
          />
        ) : (
          <p class="muted">An earlier version of the gateway ended this hold, and did not keep its body.</p>
        )}
      </section>
      <section class="card padded" aria-label="What happened">
        <h2>What happened</h2>
        <Steps hold={hold} />
        {isPending(hold) && (
          <p class="notice hold">
            <span>
              It has not ended yet. <SafeText>{hold.reason}</SafeText>{' '}
              <a href={linkTo('inbox', { hold: hold.id })}>Open it in the inbox</a>
            </span>
          </p>
        )}
        {hold.attempts > 1 && <p class="muted">Delivery was tried {hold.attempts} times.</p>}
        {response && (
          <Body title={`The answer was ${response.status}`} body={response.body} truncated={response.truncated} />
        )}
      </section>
    </>
  );
}

function Receipts({ id }: { id: string }): VNode {
  const pages = usePages();
  const [openId, setOpenId] = useParameter('open', '', { resets: [] });
  const polled = usePoll<ReceiptPage>(withQuery('/receipts', { hold: id, order: 'oldest', after: pages.after }), 5);
  const toggle = (clicked: string): void => {
    setOpenId(clicked === openId ? '' : clicked, 'replace');
  };
  return (
    <section class="card" aria-label="Receipts">
      <h2 class="results">Receipts</h2>
      <Loaded from={polled}>
        {({ receipts, next }) => (
          <>
            {receipts.length === 0 && <p class="results muted">There are none that you may see.</p>}
            <ol class="decisions">
              {receipts.map((receipt) => (
                <ReceiptRow
                  key={receipt.id}
                  receipt={receipt}
                  open={receipt.id === openId}
                  onToggle={toggle}
                  linksToHold={false}
                />
              ))}
            </ol>
            <Pager pages={pages} next={next} />
          </>
        )}
      </Loaded>
    </section>
  );
}

/** One hold from its request to its answer. Its receipts outlast it, so they are shown even once the hold is gone. */
export function HoldStory({ id }: { id: string }): VNode {
  const isId = HOLD_ID.test(id);
  const polled = usePoll<HoldDetail>(isId ? `/holds/${id}` : undefined, POLL_SECONDS);
  const isGone = !isId || (polled.error !== undefined && !polled.retrying);
  return (
    <div class="view story">
      <Heading title="The story of a hold" lead={isId ? id : 'This address names no hold.'}>
        <a href={linkTo('activity')}>All activity</a>
      </Heading>
      {isGone ? (
        <p class="notice">The gateway no longer keeps this hold, or it is not yours to see.</p>
      ) : (
        <Loaded from={polled}>{(hold) => <Story hold={hold} />}</Loaded>
      )}
      {isId && <Receipts id={id} />}
    </div>
  );
}
