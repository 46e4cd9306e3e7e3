import { isUtf8 } from 'node:buffer';
import { StringDecoder } from 'node:string_decoder';
import { headerFields, headerValue } from '../core/headers.js';
import type { Name } from '../core/names.js';
import type { HeldRequest, Hold, HoldReader, HoldStep, ShownRequest } from '../store/hold.js';
import { hideInBody, hideInTarget } from './hide-credentials.js';

const MAX_KEPT_BODY_BYTES = 64 * 1024;
const MAX_STEPS = 100;

/** The request as a person may see it: without its headers, and without the credentials in its query. */
function shownRequest({ target, headers, body }: HeldRequest, maxBytes = Infinity): ShownRequest {
  const start = body.subarray(0, maxBytes);
  const isText = isUtf8(body);
  return {
    target: hideInTarget(target),
    content_type: headerValue(headerFields(headers), 'content-type'),
    // A decoder leaves out a character that was cut in two.
    body: isText ? new StringDecoder().write(start) : start.toString('base64'),
    body_encoding: isText ? 'utf-8' : 'base64',
    truncated: start.length < body.length ? true : undefined,
  };
}

/** What a finished hold keeps of its request. Nobody decides on it any more, so credentials in the body are hidden too. */
export function keptRequest(request: HeldRequest): ShownRequest {
  let shown = shownRequest(request, MAX_KEPT_BODY_BYTES);
  // A control character takes six bytes in the stored JSON.
  if (JSON.stringify(shown.body).length > 2 * MAX_KEPT_BODY_BYTES)
    shown = shownRequest(request, MAX_KEPT_BODY_BYTES / 4);
  if (shown.body_encoding === 'utf-8') return { ...shown, body: hideInBody(shown.body, shown.content_type) };
  // Latin-1 has one character for each byte, so a form with a file in it is searched and keeps its other bytes.
  const hidden = hideInBody(Buffer.from(shown.body, 'base64').toString('latin1'), shown.content_type);
  return { ...shown, body: Buffer.from(hidden, 'latin1').toString('base64') };
}

/** The whole request while its hold is pending, and afterwards what was kept of it. */
export async function requestToShow(store: HoldReader, id: string): Promise<ShownRequest | undefined> {
  const held = await store.heldRequest(id);
  return held ? shownRequest(held) : store.keptRequest(id);
}

/** The steps so far, oldest first. A hold that has not changed yet, or that version 0.1.0 changed, has stored none. */
export function stepsOf(hold: Hold): readonly HoldStep[] {
  if (hold.steps) return hold.steps;
  const { status, createdAt, reason, rules, needs, note } = hold;
  const approvals = hold.approvals.map(({ at, by, note }): HoldStep => ({ step: 'approved', at, by: by.name, note }));
  if (status === 'held') return [{ step: 'held', at: createdAt, reason, rules, needs }, ...approvals];
  const last: HoldStep = { step: status, reason, note: status === 'rejected' ? note : undefined };
  return [{ step: 'held', at: createdAt }, ...approvals, last];
}

/** The steps that these changes take. `by` is the person who makes them, if one does. */
export function newSteps(before: Hold, changes: Partial<Hold>, by: Name | undefined): HoldStep[] {
  const { approvals, status, reason, rules, needs } = { ...before, ...changes };
  const at = Date.now();
  const steps: HoldStep[] = [];
  if (approvals.length > before.approvals.length)
    steps.push({ step: 'approved', at, by, note: approvals.at(-1)?.note, needs: approvals.at(-1)?.needs });
  if (approvals.length < before.approvals.length) steps.push({ step: 'approval_lapsed', at });
  if (status === before.status) return steps;
  const cause = status === 'held' ? { rules, needs } : { note: status === 'rejected' ? changes.note : undefined };
  return [...steps, { step: status, at, by, reason, ...cause }];
}

/** A hold that is released and held again and again keeps its first step and its latest. The receipts have them all. */
export function withSteps(hold: Hold, added: readonly HoldStep[]): HoldStep[] {
  const steps = [...stepsOf(hold), ...added];
  steps.splice(1, Math.max(0, steps.length - MAX_STEPS));
  return steps;
}
