import type { Permit } from '../admission/permit.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import type { Directory } from '../evidence/directory.js';
import { mailboxOperation, readPushPayload, readResponsePayload } from '../protocols/mailbox.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import type { Message, MessageReader, StoredMessage } from '../store/message.js';
import type { Delivery } from '../upstream/upstream.js';
import { requireRoom } from './caps.js';
import { newMessage } from './new-message.js';
import { acknowledgement } from './views.js';

/** A response needs no relation, so one message must not open its sender's mailbox to any number of them. */
const MAX_RESPONSES = 20;
/** Ids are made by the gateway. Any other text is no id, and is not passed to the store. */
const ID = /^\w+$/;

type Draft = Omit<Message, 'recipient'>;

function bodyOf({ body = Buffer.alloc(0), request, snapshot }: Permit): Parameters<typeof readPushPayload>[0] {
  return { body, headers: request.http.headers, maxJsonDepth: snapshot.config.limits.json_depth };
}

/** The message that an earlier delivery of the same hold, or an earlier request with the same `Idempotency-Key`, stored. */
async function earlierCopy(
  messages: MessageReader,
  { request }: Permit,
  draft: Draft,
): Promise<StoredMessage | undefined> {
  if (request.hold) return messages.byId(draft.id, draft.createdAt);
  const earlier = draft.repeat && (await messages.byRepeatKey(draft.repeat.key, draft.createdAt));
  if (earlier && earlier.repeat?.fingerprint !== draft.repeat?.fingerprint)
    throw new Refusal('conflict', 'This Idempotency-Key belongs to another request. Use a new key for a new request.');
  return earlier;
}

async function respondedTo(messages: MessageReader, id: string, { sender, createdAt }: Draft): Promise<StoredMessage> {
  const original = ID.test(id) ? await messages.byId(id, createdAt) : undefined;
  if (original?.recipient !== sender)
    throw new Refusal('not_found', `${sender} has received no message with this id, or it has expired.`);
  if (original.isResponse) throw new Refusal('conflict', 'That message is itself a response. Push a new message.');
  if (original.responses >= MAX_RESPONSES)
    throw new Refusal('conflict', `That message has its limit of ${MAX_RESPONSES} responses. Push a new message.`);
  return original;
}

/** Puts admitted messages and responses into their recipients' mailboxes. */
export class Mailbox {
  constructor(
    private readonly committer: Committer,
    private readonly directory: Directory,
  ) {}

  /** Resolves with the acknowledgement once the message is synced. Throws a `Refusal` if it is not stored. */
  accept(permit: Permit): Promise<object> {
    return mailboxOperation(permit.request.route) === 'respond' ? this.respond(permit) : this.push(permit);
  }

  /** Takes a released hold, as an agent would. A full mailbox answers 429, so the delivery is tried again. */
  async deliver(permit: Permit): Promise<Delivery> {
    try {
      return { response: { status: 200, body: JSON.stringify(await this.accept(permit)) } };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { status, code, reason } = error;
      return { response: { status, body: JSON.stringify({ code, reason }) } };
    }
  }

  private async push(permit: Permit): Promise<object> {
    const draft = newMessage(permit, readPushPayload(bodyOf(permit)));
    const recipient = await this.recipientOf(permit);
    return this.storeOnce(permit, draft, () => Promise.resolve({ ...draft, recipient }));
  }

  private async respond(permit: Permit): Promise<object> {
    const payload = readResponsePayload(bodyOf(permit));
    const draft = newMessage(permit, payload);
    return this.storeOnce(permit, draft, async ({ transaction: { messages } }) => {
      const { id, sender, sessionId } = await respondedTo(messages, payload.replyTo, draft);
      if (payload.recipient && payload.recipient !== sender)
        throw new Refusal('wrong_recipient', `That message is from ${sender}, so its response goes there.`);
      await messages.noteResponse(id);
      return { ...draft, recipient: sender, sessionId, isResponse: true };
    });
  }

  /** Under `also_serves: ["*"]`, a message to a misspelled name would otherwise be acknowledged and never pulled. */
  private async recipientOf({ snapshot, request }: Permit): Promise<Name> {
    const { name, also_serves } = snapshot.config;
    const { recipient = name } = request;
    if (recipient === name || also_serves.includes(recipient) || (await this.directory.isActive(snapshot, recipient)))
      return recipient;
    throw new Refusal('wrong_recipient', `${recipient} has no mailbox here.`);
  }

  /** `complete` runs in the transaction, unless the message is stored already. Its changes are undone if there is no room. */
  private storeOnce(
    permit: Permit,
    draft: Draft,
    complete: (context: ChangeContext) => Promise<Message>,
  ): Promise<object> {
    return this.committer.change(async (context) => {
      const { messages } = context.transaction;
      const earlier = await earlierCopy(messages, permit, draft);
      if (earlier) return acknowledgement(earlier);
      const message = await complete(context);
      await requireRoom(messages, message, permit.snapshot.config.limits);
      await messages.insert(message);
      const { id, sender, recipient, receipt, isResponse, replyTo } = message;
      const detail = { id, receipt, reply_to: isResponse && replyTo };
      context.addReceipt({ event: 'message', step: 'stored', actor: sender, recipient, detail });
      return acknowledgement({ ...message, status: 'pending' });
    });
  }
}
