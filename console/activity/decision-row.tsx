import type { VNode } from 'preact';
import type { ActivityView } from '../../src/servers/admin/endpoints/activity.js';
import { DECISION_NAMES, formatDateTime, formatNeeds, TIER_NAMES } from '../components/format.js';
import { Fact, RelativeTime } from '../components/layout.js';
import { Digits, PostureTiles } from '../components/posture.js';
import { ShownFacts } from '../components/shown.js';

interface DecisionRowProps {
  receipt: ActivityView['decisions'][number];
  open: boolean;
  onToggle: () => void;
}

export function DecisionRow({ receipt, open, onToggle }: DecisionRowProps): VNode {
  const { decision, posture, floor, needs, code, tier } = receipt;
  const comparison = posture && floor && { posture, floor, timingWaived: receipt.timing_waived };
  const why = code ?? (needs ? `needs ${formatNeeds(needs)}` : tier && TIER_NAMES[tier].toLowerCase());
  // A request that falls short of its floor is refused for that, whatever its rules say.
  const ruled = receipt.reason !== undefined && (code === undefined || code === 'denied');
  return (
    <li>
      <button class="decision" aria-expanded={open} onClick={onToggle}>
        <span>{decision && <span class={`badge ${decision}`}>{DECISION_NAMES[decision]}</span>}</span>
        <b>{receipt.action ?? 'no action'}</b>
        <span class="who">{receipt.actor}</span>
        <span class="why muted">
          {ruled ? receipt.reason : why}
          {receipt.mode === 'shadow' && ' (shadow)'}
        </span>
        {comparison ? <Digits {...comparison} /> : <code class="digits">{posture}</code>}
        <RelativeTime at={receipt.at} />
      </button>
      {open && (
        <div class="receipt">
          <ShownFacts shown={receipt.shown} />
          {comparison && <PostureTiles {...comparison} />}
          <dl class="facts">
            <Fact name="Service" text={receipt.service} />
            <Fact name="Request" code={`${receipt.method} ${receipt.path}`} />
            <Fact name="Why">{why}</Fact>
            <Fact name="Rule" code={receipt.rule} />
            <Fact name="Reason" text={receipt.reason} />
            <Fact name="Recipient">{receipt.recipient}</Fact>
            <Fact name="Class" text={receipt.class} />
            <Fact name="Proof">{receipt.scheme && `${receipt.scheme}, ${receipt.bound ? 'bound' : 'unbound'}`}</Fact>
            <Fact name="Time">{formatDateTime(receipt.at)}</Fact>
            <Fact name="Hold" code={receipt.hold} />
            <Fact name="Receipt" code={receipt.id} />
          </dl>
        </div>
      )}
    </li>
  );
}
