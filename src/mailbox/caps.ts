import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import { type Message, type MessageWriter, sizeOf } from '../store/message.js';

function full(reason: string): Refusal {
  return new Refusal('mailbox_full', `${reason} This message was not stored. Send it again later.`, { retryAfter: 10 });
}

/** A sender may keep no more bytes than stay free, so that it cannot use up the room of the others. */
export async function requireRoom(messages: MessageWriter, message: Message, limits: Limits): Promise<void> {
  const { sender, recipient, createdAt } = message;
  if (await messages.hasUnread(recipient, limits.unread_messages, createdAt))
    throw full(`${recipient} has its limit of ${limits.unread_messages} unread messages.`);
  const [used, bytes] = [await messages.bytesUsed(sender), sizeOf(message)];
  if (used.sender + bytes > limits.message_bytes - used.total - bytes)
    throw full(`The messages of ${sender} have used their share of the space, until older ones expire.`);
}
