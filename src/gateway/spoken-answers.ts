import { type Petition, postureOfPetition } from '../admission/petition.js';
import type { Refusal } from '../core/refusal.js';
import type { Dialect, Notice } from '../protocols/dialect.js';
import { LONGEST_UNPROVEN_BODY } from '../protocols/json-rpc.js';
import type { Hold } from '../store/hold.js';
import { type Answer, holdAnswer, rejection } from './answers.js';
import { NO_BODY } from './inbound-of.js';

function spoken(dialect: Dialect, { inbound, caller }: Petition, usual: Answer, notice: Notice): Answer {
  const { method, headers, body: { bytes } = { bytes: NO_BODY } } = inbound.request;
  const body = caller || bytes.length <= LONGEST_UNPROVEN_BODY ? bytes : NO_BODY;
  const maxJsonDepth = inbound.snapshot.config.limits.json_depth;
  const answer = dialect.answer({ method, headers, body, target: inbound.target, maxJsonDepth }, notice);
  return { ...answer, headers: { ...usual.headers, ...answer.headers } };
}

/** A rejection, in the caller's own protocol. */
export function spokenRejection(dialect: Dialect, petition: Petition, refusal: Refusal): Answer {
  const usual = rejection(refusal, petition);
  const text =
    refusal.status < 500 ? `The gateway refused this call (${refusal.code}). ${refusal.reason}` : refusal.reason;
  return spoken(dialect, petition, usual, { refusal, text, detail: usual.body });
}

/** Tells the caller's model that nothing was done, and what to do next. */
export function spokenHold(dialect: Dialect, petition: Petition, hold: Hold): Answer {
  const usual = holdAnswer(hold, postureOfPetition(petition));
  const text =
    `This call has not run: the gateway holds it as ${hold.id}. ${hold.reason} ` +
    'Once it is approved, make the same call again, with the same arguments.';
  return spoken(dialect, petition, usual, { hold: hold.id, text, detail: usual.body });
}
