import { type Petition, postureOfPetition } from '../../admission/petition.js';
import type { Refusal } from '../../core/refusal.js';
import type { ProtocolAdapter, Notice } from '../../protocols/adapter.js';
import { LONGEST_UNPROVEN_BODY } from '../../protocols/json-rpc.js';
import type { Hold } from '../../store/hold.js';
import { type HttpResponse } from '../../http/response.js';
import { holdAnswer, rejection } from '../responses.js';
import { NO_BODY } from '../../http/body-reader.js';

function spoken(
  adapter: ProtocolAdapter,
  { inbound, caller }: Petition,
  usual: HttpResponse,
  notice: Notice,
): HttpResponse {
  const { method, headers, body: { bytes } = { bytes: NO_BODY } } = inbound.request;
  const body = caller || bytes.length <= LONGEST_UNPROVEN_BODY ? bytes : NO_BODY;
  const maxJsonDepth = inbound.snapshot.config.limits.json_depth;
  const answer = adapter.render({ method, headers, body, target: inbound.target, maxJsonDepth }, notice);
  return { ...answer, headers: { ...usual.headers, ...answer.headers } };
}

/** A rejection, in the caller's own protocol. */
export function spokenRejection(adapter: ProtocolAdapter, petition: Petition, refusal: Refusal): HttpResponse {
  const usual = rejection(refusal, petition);
  const text =
    refusal.status < 500 ? `The gateway refused this call (${refusal.code}). ${refusal.reason}` : refusal.reason;
  return spoken(adapter, petition, usual, { refusal, text, detail: usual.body });
}

/** Tells the caller's model that nothing was done, and what to do next. */
export function spokenHold(adapter: ProtocolAdapter, petition: Petition, hold: Hold): HttpResponse {
  const usual = holdAnswer(hold, postureOfPetition(petition));
  const text =
    `This call has not run: the gateway holds it as ${hold.id}. ${hold.reason} ` +
    'Once it is approved, make the same call again, with the same arguments.';
  return spoken(adapter, petition, usual, { hold: hold.id, text, detail: usual.body });
}
