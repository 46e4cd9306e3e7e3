import type { Permit } from '../admission/permit.js';
import { sha256Hex } from '../core/hash.js';
import { headerValue } from '../core/headers.js';
import { newId } from '../core/ids.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import type { Payload } from '../protocols/mailbox.js';
import type { Message } from '../store/message.js';

/** The proven caller. An unsigned request is refused here even if the config lowers the route's floor to #00000. */
export function actorOf({ request }: Permit): Name {
  if (!request.identity) throw new Refusal('unsigned', 'A mailbox must know who is calling. Sign the request.');
  return request.identity.name;
}

/** A held request has no key of its sender's: its repeats find the hold, and its deliveries have the hold's id. */
function repeatOf({ request: { hold, http, target } }: Permit, sender: Name): Message['repeat'] {
  const key = hold ? undefined : headerValue(http.headers, 'idempotency-key');
  if (!key) return undefined;
  return { key: sha256Hex(`${sender} ${key}`), fingerprint: sha256Hex(`${target.path} ${http.body?.sha256}`) };
}

/** The message of an admitted request, but for its recipient. One that was held has the id that its sender was given. */
export function newMessage(permit: Permit, payload: Payload): Omit<Message, 'recipient'> {
  const { request, snapshot, posture, receipt } = permit;
  const { content, sessionId, replyTo, metadata } = payload;
  const [sender, now] = [actorOf(permit), Date.now()];
  return {
    id: request.hold?.id ?? newId('m'),
    sender,
    type: request.call?.operation ?? 'PUSH',
    content,
    sessionId,
    replyTo,
    metadata,
    posture,
    receipt,
    repeat: repeatOf(permit, sender),
    createdAt: now,
    expiresAt: now + snapshot.config.limits.message_ttl * 1000,
  };
}
