import type { OutgoingHttpHeaders } from 'node:http';
import { type Petition, postureOfPetition } from '../admission/petition.js';
import type { Rejection } from '../client/errors.js';
import { DARK, type Posture } from '../core/posture.js';
import type { Refusal } from '../core/refusal.js';
import { type SenderHoldView, viewForSender } from '../holds/hold-views.js';
import type { Hold } from '../store/hold.js';
import type { Exchange } from './exchange.js';

const LINGER_MILLISECONDS = 2000;

export interface Answer {
  status: number;
  headers?: OutgoingHttpHeaders;
  /** Sent as JSON, unless it is a string or a buffer and `headers` give its type. */
  body: unknown;
}

export type HoldBody = SenderHoldView & { decision: 'hold' };

/** The one place where a refusal becomes HTTP. */
export function rejection(refusal: Refusal, petition?: Petition): Answer & { body: Rejection } {
  const posture = petition ? postureOfPetition(petition) : DARK;
  const intent = petition?.classified?.intent;
  const forProven = petition?.caller && {
    action: intent?.action ?? null,
    required_posture: intent?.floor ?? null,
    needs: petition.judgement?.verdict.needs ?? [],
  };
  const retry = refusal.retryAfter === undefined ? {} : { 'retry-after': String(refusal.retryAfter) };
  return {
    status: refusal.status,
    headers: { 'cortex-decision': 'reject', 'cortex-posture': posture, ...retry },
    body: { decision: 'reject', code: refusal.code, reason: refusal.reason, route_posture: posture, ...forProven },
  };
}

export function holdAnswer(hold: Hold, posture: Posture): Answer & { body: HoldBody } {
  return {
    status: 202,
    headers: { 'cortex-decision': 'hold', 'cortex-posture': posture, location: `/api/cortex/holds/${hold.id}` },
    body: { decision: 'hold', ...viewForSender(hold) },
  };
}

export function serialize({ headers, body }: Answer): { headers: OutgoingHttpHeaders; payload: string | Buffer } {
  const payload = typeof body === 'string' || Buffer.isBuffer(body) ? body : `${JSON.stringify(body)}\n`;
  const usual = {
    'content-type': 'application/json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  return { headers: { ...usual, ...headers, 'content-length': String(Buffer.byteLength(payload)) }, payload };
}

export function send({ request, response, upgrade }: Exchange, answer: Answer): void {
  if (response.headersSent || response.destroyed) {
    if (!response.writableEnded) response.destroy();
    return;
  }
  const { headers, payload } = serialize(answer);
  const bodyIsComing =
    !request.complete && (request.headers['transfer-encoding'] ?? request.headers['content-length'] ?? '0') !== '0';
  if (upgrade || !bodyIsComing) {
    response.writeHead(answer.status, headers).end(payload);
    return;
  }
  // Closing on a caller that is still sending resets the connection, and it would never read why. So its body is thrown away for a moment.
  response.writeHead(answer.status, { ...headers, connection: 'close' }).write(payload);
  const timer = setTimeout(() => response.end(), LINGER_MILLISECONDS);
  response.once('close', () => {
    clearTimeout(timer);
  });
  request.once('end', () => response.end()).resume();
}
