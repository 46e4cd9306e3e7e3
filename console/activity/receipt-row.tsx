import type { VNode } from 'preact';
import type { ActivityView } from '../../src/servers/admin/endpoints/activity.js';
import { linkTo } from '../api/address.js';
import { DECISION_NAMES, formatDateTime } from '../components/format.js';
import { Fact } from '../components/layout.js';
import { Digits, PostureTiles } from '../components/posture.js';
import { ShownFacts, ShownLine } from '../components/shown.js';
import { readableUrl, SafeText } from '../components/text.js';

type Receipt = ActivityView['decisions'][number];

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const OTHER_EVENTS = { hold: 'Step', evidence: 'Change', endpoint: 'Denied', message: 'Mailbox', chain: 'Chain' };

/** Shadow mode held and rejected nothing, so its rows must not say that it did. */
function Badge({ event, decision, mode }: Receipt): VNode {
  if (event !== 'decision') return <span class="badge">{OTHER_EVENTS[event]}</span>;
  const isShadowed = mode === 'shadow' && decision !== 'admit';
  return (
    <span class={`badge ${decision}`}>{isShadowed ? `Would ${decision}` : decision && DECISION_NAMES[decision]}</span>
  );
}

/** The clock time, which stays true however long the page is left open. */
function Time({ at }: { at: string }): VNode {
  const time = new Date(at);
  return (
    <time dateTime={at}>
      {DAY.format(time) !== DAY.format() && `${DAY.format(time)} `}
      <span>{TIME.format(time)}</span>
    </time>
  );
}

function Details({ receipt, linksToHold }: { receipt: Receipt; linksToHold: boolean }): VNode {
  const { posture, floor, hold, method, path, scheme, detail } = receipt;
  return (
    <div class="receipt">
      <ShownFacts shown={receipt.shown} />
      <dl class="facts">
        <Fact name="Service" text={receipt.service} />
        <Fact name="Request" code={path && `${method} ${readableUrl(path)}`} />
        <Fact name="Call" code={receipt.operation} />
        <Fact name="Rule" code={receipt.rule} />
        <Fact name="Code" code={receipt.code} />
        <Fact name="Owner" text={receipt.owner} />
        <Fact name="Recipient" text={receipt.recipient} />
        <Fact name="Class" text={receipt.class} />
        <Fact name="Proof" text={scheme && `${scheme}, ${receipt.bound ? 'bound' : 'unbound'}`} />
        <Fact name="Detail" code={detail && JSON.stringify(detail)} />
        <Fact name="Time">{formatDateTime(receipt.at)}</Fact>
        <Fact name="Trace" code={receipt.trace_id} />
        <Fact name="Receipt" code={receipt.id} />
        <Fact name="Hold">
          {linksToHold && hold && <a href={linkTo('activity', { hold })}>Read its whole story</a>}
        </Fact>
      </dl>
      {receipt.decision && posture && floor && (
        <PostureTiles posture={posture} floor={floor} timingWaived={receipt.timing_waived} />
      )}
    </div>
  );
}

interface ReceiptRowProps {
  receipt: Receipt;
  open: boolean;
  onToggle: (id: string) => void;
  linksToHold?: boolean;
}

export function ReceiptRow({ receipt, open, onToggle, linksToHold = true }: ReceiptRowProps): VNode {
  const { decision, posture, floor } = receipt;
  return (
    <li>
      <button
        class="decision"
        aria-expanded={open}
        onClick={() => {
          onToggle(receipt.id);
        }}
      >
        <span class="outcome">
          <Badge {...receipt} />
        </span>
        <span class="what">
          <b>{receipt.action}</b> <span class="muted">{receipt.actor ?? receipt.owner}</span>
        </span>
        <span class="why muted">
          <SafeText lines>{receipt.explanation}</SafeText>
          <ShownLine shown={receipt.shown} />
        </span>
        {decision && posture && floor && (
          <Digits posture={posture} floor={floor} timingWaived={receipt.timing_waived} />
        )}
        <Time at={receipt.at} />
      </button>
      {open && <Details receipt={receipt} linksToHold={linksToHold} />}
    </li>
  );
}
