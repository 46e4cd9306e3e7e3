import { type HoldState, isPending } from '../client/holds.js';
import { exitWith } from './exit.js';
import { asText, fieldList, type Fields, formatTime, show } from './output.js';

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
  return {
    hold: hold.id,
    status: hold.status,
    action: hold.action,
    posture: hold.route_posture,
    floor: hold.required_posture,
    needs: waiting ? hold.needs : undefined,
    rule: hold.rule,
    reason: hold.reason || undefined,
    note: hold.note,
    next:
      hold.pass && isPending(hold)
        ? `${waiting ? 'Once it is approved, its' : 'Its'} sender makes the same call again.`
        : undefined,
    expires: waiting ? formatTime(hold.expires_at) : undefined,
    answer: hold.response && `${hold.response.status} ${asText(hold.response.body).trimEnd()}`,
  };
}

/** Prints a hold's status for its sender, and sets the matching exit code. */
export function reportHold(options: { json?: boolean }, hold: HoldState): void {
  exitWith(OUTCOMES[hold.status]);
  show(options, hold, () => fieldList(holdFields(hold)));
}
