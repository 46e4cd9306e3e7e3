import type { Name } from '../core/names.js';
import type { Posture } from '../core/posture.js';

/** `rejected` is for a message that was still unread when its sender was revoked. */
export type MessageStatus = 'pending' | 'read' | 'responded' | 'rejected';

/** An I-Poll message in a mailbox. This shape is part of the stored format: add optional fields, and change nothing else. */
export interface Message {
  id: string;
  sender: Name;
  recipient: Name;
  type: string;
  content: string;
  sessionId?: string;
  replyTo?: string;
  /** A JSON object as its sender wrote it, so that no number in it is rounded. */
  metadata: string;
  /** It was sent to `/respond`, and not pushed. */
  isResponse?: true;
  posture: Posture;
  /** The receipt of the decision that admitted it. */
  receipt?: string;
  /** `key` is a hash of the sender's name and `Idempotency-Key`, and `fingerprint` one of the request. */
  repeat?: { key: string; fingerprint: string };
  createdAt: number;
  expiresAt: number;
}

export interface StoredMessage extends Message {
  /** A pending message that is leased to a pull has the status `read` until the lease ends. */
  status: MessageStatus;
  responses: number;
}

export interface MessagePage {
  limit: number;
  /** The page ends before the message that would take it beyond this size, unless that is its first. */
  maxBytes: number;
}

export interface HistoryFilter {
  sessionId?: string;
  type?: string;
  offset: number;
}

/** No method returns or counts a message that has expired by `now`. */
export interface MessageReader {
  byId(id: string, now: number): Promise<StoredMessage | undefined>;
  byRepeatKey(key: string, now: number): Promise<StoredMessage | undefined>;
  /** In the order of arrival. */
  unread(recipient: Name, page: MessagePage, now: number): Promise<StoredMessage[]>;
  hasUnread(recipient: Name, atLeast: number, now: number): Promise<boolean>;
  countUnread(recipient: Name, now: number): Promise<number>;
  /** What an actor sent and received, newest first. */
  history(actor: Name, filter: HistoryFilter & MessagePage, now: number): Promise<StoredMessage[]>;
  /** Those of `senders` who have a pending message, leased or not. */
  withPending(senders: readonly Name[], now: number): Promise<Name[]>;
}

export interface MessageWriter extends MessageReader {
  /** The size of all messages, and of one sender's. An expired message counts until it is deleted. */
  bytesUsed(sender: Name): Promise<{ total: number; sender: number }>;
  insert(message: Message): Promise<void>;
  /** Hides pending messages from pulls until a time. */
  lease(ids: readonly string[], until: number): Promise<void>;
  markRead(ids: readonly string[]): Promise<void>;
  noteResponse(id: string): Promise<void>;
  /** Returns the number of messages that were pending. */
  rejectPending(sender: Name): Promise<number>;
}

export function sizeOf(message: Message): number {
  return Buffer.byteLength(JSON.stringify(message));
}
