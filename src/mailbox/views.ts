import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import type { Message, StoredMessage } from '../store/message.js';

/** AInternet's client and hub call an agent by its name without `.aint`. */
export function shortName(name: Name): string {
  return name.replace(/\.aint$/, '');
}

/** What the sender of a message or a response is told. AInternet's client reads `id`, and its documents name `message_id`. */
export function acknowledgement({ id, isResponse, replyTo, status }: Message & Pick<StoredMessage, 'status'>): object {
  return isResponse ? { status: 'responded', original_id: replyTo, response_id: id } : { id, message_id: id, status };
}

function pollJson(message: StoredMessage): string {
  const { id, sender, recipient, type, content, status } = message;
  const fields = JSON.stringify({
    id,
    message_id: id,
    from: shortName(sender),
    from_agent: sender,
    to: shortName(recipient),
    to_agent: recipient,
    type,
    poll_type: type,
    content,
    status,
    session_id: message.sessionId ?? null,
    reply_to: message.replyTo ?? null,
    created_at: isoTime(message.createdAt),
    expires_at: isoTime(message.expiresAt),
    route_posture: message.posture,
    receipt: message.receipt,
  });
  return `${fields.slice(0, -1)},"metadata":${message.metadata}}`;
}

/** A pull or a history as JSON text. Each message's metadata goes in as it was written. */
export function pollsJson(actor: Name, messages: readonly StoredMessage[]): string {
  const agent = JSON.stringify(shortName(actor));
  return `{"agent":${agent},"count":${messages.length},"polls":[${messages.map(pollJson).join()}]}\n`;
}
