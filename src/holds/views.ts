import { isUtf8 } from 'node:buffer';
import type { HoldState } from '../client/holds.js';
import { headerFields, headerValue } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import type { Shown } from '../policy/shown.js';
import type { Approval, HeldRequest, Hold } from '../store/hold.js';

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
  /** Set if more than one person must approve. */
  approvals_needed?: number;
  bytes: number;
  body_sha256: string;
  attempts: number;
  approvals: (Pick<Approval, 'role' | 'needs' | 'note'> & { by: Name; at: string })[];
}

/** One hold in full. The request is shown only while the hold is pending, and never with its headers. */
export interface HoldDetail extends HoldView, Pick<SenderHoldView, 'response'> {
  request?: { target: string; content_type?: string; body: string; body_encoding: 'utf-8' | 'base64' };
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
    bytes,
    body_sha256: bodySha256,
    attempts,
    approvals,
  };
}

/** The bounds keep a crafted query from making this backtrack for minutes. */
const CREDENTIAL_IN_QUERY =
  /([?&;][^=&;?]{0,64}(?:token|secret|password|passwd|api[_-]?key|signature|credential)[^=&;?]{0,64}=)[^&;]*/gi;

export function viewHoldInFull(hold: Hold, request: HeldRequest | undefined): HoldDetail {
  const isText = request !== undefined && isUtf8(request.body);
  return {
    ...viewHold(hold),
    response: hold.response,
    request: request && {
      target: request.target.replace(CREDENTIAL_IN_QUERY, '$1[hidden]'),
      content_type: headerValue(headerFields(request.headers), 'content-type'),
      body: request.body.toString(isText ? 'utf8' : 'base64'),
      body_encoding: isText ? 'utf-8' : 'base64',
    },
  };
}
