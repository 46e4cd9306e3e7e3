import type { RefusalCode } from '../core/refusal.js';
import type { Need } from '../policy/verdict.js';
import type { ReceiptFields } from './receipt.js';

const NEEDS: Record<Need, string> = {
  approval: 'approval',
  relation: 'a relation',
  snaft: 'a SNAFT channel',
  lane: 'a timing lane',
  airlock: 'an Airlock attestation',
};

const REFUSALS: Record<RefusalCode, string> = {
  bad_request: 'The request was malformed.',
  unsigned: 'The request had no proof.',
  malformed_proof: 'Its proof could not be read.',
  stale_proof: 'Its proof was too old, or dated in the future.',
  replayed_proof: 'Its proof had been used before.',
  bad_proof: 'Its proof did not verify.',
  no_route: 'The config has no action for this request.',
  sender_mismatch: 'The message named another sender than the one who signed it.',
  wrong_recipient: 'It was addressed to an agent that this gateway does not serve.',
  not_yours: 'It asked for something that belongs to another actor.',
  below_floor: 'Its proof was weaker than the action requires, and no approval can make up for that.',
  denied: 'The actor had no right to do this.',
  not_found: 'What it asked for does not exist.',
  request_timeout: 'The request took too long to arrive.',
  conflict: 'It clashed with an earlier request, as when a key or a pass is used twice.',
  too_large: 'The request was too large.',
  unsupported_body: 'Its body was in a form that the gateway cannot judge.',
  rate_limited: 'The actor was over a rate limit.',
  too_many_holds: 'It would have been held, but too many holds were waiting.',
  mailbox_full: "The recipient's mailbox was full.",
  upstream_unreachable: 'The agent could not be reached.',
  unavailable: 'The gateway could not decide or record it at that moment.',
  upstream_timeout: 'The agent did not answer in time.',
};

const HOLD_STEPS: Record<string, string | undefined> = {
  held: 'The hold went back to waiting.',
  approval_lapsed: 'An approval no longer counted, because its giver had lost the right.',
  released: 'The hold had all that it needed, and was released.',
  delivering: 'The gateway began to deliver the hold.',
  pass_used: "The hold let its caller's call pass.",
  delivered: 'The hold was delivered.',
  failed: 'The hold failed.',
  rejected: 'The hold was rejected.',
  expired: 'The hold expired.',
};

function lacks({ needs }: ReceiptFields): string | undefined {
  return Array.isArray(needs) && needs.length > 0 ? needs.map((need: Need) => NEEDS[need]).join(' and ') : undefined;
}

/** A rule's own reason, or else its name. */
function ruling({ rule, reason }: ReceiptFields): string | undefined {
  return reason ?? (rule && `The rule "${rule}" applied.`);
}

function whyRejected(receipt: ReceiptFields): string {
  const { code, tier, operation, hold } = receipt;
  const lacking = lacks(receipt);
  if (code === 'below_floor' && lacking) {
    const asked = tier === 'ask_first' ? ruling(receipt) : undefined;
    return `It lacked ${lacking}, and could not be held.${asked ? ` ${asked}` : ''}`;
  }
  if (code === 'denied' && tier === 'never')
    return ruling(receipt) ?? `The class ${receipt.class} was set to never for this agent.`;
  if (code === 'denied' && operation !== undefined && hold === undefined)
    return 'The call was not allowed: its hold had been rejected or had expired, or its tool was withheld.';
  if (code === 'denied' && (hold !== undefined || lacking)) return 'Its hold had been rejected, or had expired.';
  return (code && REFUSALS[code]) ?? 'It was refused.';
}

function explainDecision(receipt: ReceiptFields): (string | undefined | false)[] {
  const { decision, step, mode, tier } = receipt;
  if (decision === 'admit')
    return [
      `It had all that the action requires${tier === 'act_and_report' ? ', and was to be reported' : ''}.`,
      ruling(receipt),
    ];
  const shadow = mode === 'shadow' && 'Shadow mode forwarded it all the same.';
  if (decision === 'reject') return [whyRejected(receipt), shadow];
  if (step === 'repeated') return ['It repeated a request that had been held before.'];
  return [`It needed ${lacks(receipt) ?? 'more evidence'}.`, ruling(receipt), shadow];
}

function explainHoldStep({ step = '', by, note, reason }: ReceiptFields): (string | undefined | false)[] {
  if (step === 'approved' || (step === 'rejected' && by))
    return [`${by} ${step} the hold${note ? `, with the note: ${note}` : '.'}`];
  return [HOLD_STEPS[step], step !== 'delivering' && step !== 'pass_used' && reason];
}

/** The names of other steps read as they are: `relation_granted` is "Relation granted". */
function explainChange({ event, step = event, by, code }: ReceiptFields): string {
  if (code) return 'The actor tried to make a change that it had no right to make.';
  const words = `${event === 'message' || event === 'chain' ? `${event} ` : ''}${step}`.replaceAll('_', ' ');
  return `${words.charAt(0).toUpperCase()}${words.slice(1)}${by ? ` by ${by}` : ''}.`.replace(/^Snaft/, 'SNAFT');
}

/** What a receipt records, in sentences. It reads only the receipt, so it explains those of any version. */
export function explain(receipt: ReceiptFields): string {
  if (receipt.event === 'decision') return explainDecision(receipt).filter(Boolean).join(' ');
  return receipt.event === 'hold' ? explainHoldStep(receipt).filter(Boolean).join(' ') : explainChange(receipt);
}
