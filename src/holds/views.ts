import type { HoldState } from '../client/holds.js';
import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import type { Shown } from '../policy/shown.js';
import type { Approval, Hold, HoldReader, HoldStep, ShownRequest } from '../store/hold.js';
import { agreedBy } from './approvers.js';
import { hideInBody } from './hide-credentials.js';
import { requestToShow, stepsOf } from './story.js';

/** A hold as its sender sees it: the client's `HoldState`, with the agent's stored response. */
export interface SenderHoldView extends HoldState {
  response?: Hold['response'];
}

/** A hold as an operator or an owner sees it in a list. */
export interface HoldView extends Omit<SenderHoldView, 'response'> {
  version: number;
  actor: Name;
  recipient: Name;
  classes: readonly string[];
  /** Set for the agent's own call to a service. */
  service?: string;
  method: string;
  path: string;
  /** The MCP or A2A call, as in `tools/call:refund`. Such a hold is not delivered: its sender calls again. */
  call?: string;
  /** The values under `show`. They are the caller's text. */
  shown?: Shown;
  /** In a list that asks for it: the start of the body. It is the caller's text. */
  preview?: string;
  /** Set if more than one person must approve. */
  approvals_needed?: number;
  /** Set with `approvals_needed`: those whose approvals count toward it. */
  agreed_by?: Name[];
  bytes: number;
  body_sha256: string;
  attempts: number;
  approvals: (Pick<Approval, 'role' | 'needs' | 'note'> & { by: Name; at: string })[];
}

/** One hold in full. The request is never shown with its headers, and only the sender sees a response's credentials. */
export interface HoldDetail extends HoldView, Pick<SenderHoldView, 'response'> {
  request?: ShownRequest;
  /** Oldest first. */
  steps: (Omit<HoldStep, 'at'> & { at?: string })[];
}

function summary(hold: Hold): Omit<SenderHoldView, 'response'> {
  const { id, status, action, posture, floor, needs, reason, createdAt, expiresAt, note } = hold;
  const times = { created_at: isoTime(createdAt), expires_at: isoTime(expiresAt) };
  return {
    id,
    status,
    action,
    route_posture: posture,
    required_posture: floor,
    needs,
    reason,
    rule: hold.rules?.[0],
    ...times,
    note,
    pass: hold.pass && true,
  };
}

export function viewForSender(hold: Hold): SenderHoldView {
  return { ...summary(hold), response: hold.response };
}

export function viewHold(hold: Hold): HoldView {
  const { version, actor, recipient, classes, method, path, bytes, bodySha256, attempts } = hold;
  const approvals = hold.approvals.map(({ by, role, needs, note, at }) => ({
    by: by.name,
    role,
    needs,
    note,
    at: isoTime(at),
  }));
  return {
    ...summary(hold),
    version,
    actor: actor.name,
    recipient,
    classes,
    service: hold.service,
    method,
    path,
    call: hold.pass?.operation,
    shown: hold.shown,
    approvals_needed: hold.approvalsNeeded,
    agreed_by: hold.approvalsNeeded ? agreedBy(hold) : undefined,
    bytes,
    body_sha256: bodySha256,
    attempts,
    approvals,
  };
}

export async function viewHoldInFull(hold: Hold, store: HoldReader): Promise<HoldDetail> {
  return {
    ...viewHold(hold),
    response: hold.response && { ...hold.response, body: hideInBody(hold.response.body) },
    request: await requestToShow(store, hold.id),
    steps: stepsOf(hold).map((step) => ({ ...step, at: step.at === undefined ? undefined : isoTime(step.at) })),
  };
}
