import { type HoldState, isPending } from '../client/holds.js';
import { exitWith } from './exit.js';
import { asText, fieldList, type Fields, formatTime, type Lines, show } from './output.js';

const OUTCOMES = {
  held: 'held',
  released: 'held',
  delivered: 'done',
  failed: 'agentFailed',
  rejected: 'rejected',
  expired: 'rejected',
} as const;

export function holdFields(hold: HoldState): Fields {
  const waiting = hold.status === 'held';
  const fallsShort = waiting && hold.needs.some((need) => need === 'relation' || need === 'lane');
  return {
    hold: hold.id,
    status: hold.status,
    action: hold.action,
    needs: waiting ? hold.needs : undefined,
    rule: hold.rule,
    reason: (hold.status !== 'released' || !hold.pass) && hold.reason ? hold.reason : undefined,
    note: hold.note,
    next:
      hold.pass && isPending(hold)
        ? `${waiting ? 'Once it is approved, its' : 'Its'} sender makes the same call again.`
        : undefined,
    expires: waiting ? formatTime(hold.expires_at) : undefined,
    answer: hold.response && `${hold.response.status} ${asText(hold.response.body).trimEnd()}`,
    ...(fallsShort && { posture: hold.route_posture, floor: hold.required_posture }),
  };
}

function whatHappened({ id, status, needs, pass }: HoldState): Lines {
  const canApprove = needs.every((need) => need !== 'lane' && need !== 'airlock');
  return {
    held: [
      'Held. The agent has not seen it.',
      canApprove && `  An operator approves it with: cortexgate holds approve ${id}`,
      pass
        ? '  Its sender then makes the same call again.'
        : `  Its sender waits for it with: cortexgate holds wait ${id}`,
    ],
    released: pass ? 'Approved. Make the same call again.' : 'Released, and on its way to the agent.',
    delivered: 'Delivered to the agent.',
    failed: 'Released, but the agent did not take it.',
    rejected: 'Rejected. The agent has not seen it.',
    expired: 'Expired before it was decided or used. Send it again.',
  }[status];
}

/** For a response of the agent's that has `Cortex-Mode: shadow`. `decision` is what enforcement would have done. */
export function shadowNotice(decision: string | null): string | false {
  const wouldBe = decision === 'hold' ? 'held' : 'rejected';
  return decision !== 'admit' && `Shadow mode forwarded it. Otherwise it would have been ${wouldBe}.`;
}

/** Prints a hold's status for its sender, and sets the matching exit code. */
export function reportHold(options: { json?: boolean }, hold: HoldState): void {
  exitWith(OUTCOMES[hold.status]);
  show(options, hold, () => [whatHappened(hold), '', fieldList(holdFields(hold))]);
}
