import { z } from 'zod';
import type { Permit } from '../../admission/permit.js';
import * as value from '../../config/values.js';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import type { Exchange } from '../../http/exchange.js';
import { onClose } from '../../http/on-close.js';
import type { HttpResponse } from '../../http/response.js';
import type { Inbox } from '../../mailbox/inbox.js';
import type { Mailbox } from '../../mailbox/mailbox.js';
import { actorOf } from '../../mailbox/new-message.js';
import { pollsJson, shortName } from '../../mailbox/views.js';
import { pollTypeIn } from '../../protocols/ipoll.js';
import type { MailboxOperation } from '../../protocols/mailbox.js';
import type { StoredMessage } from '../../store/message.js';
import type { Log } from '../../telemetry/log.js';
import { EndpointRequest, ok } from '../endpoint.js';

export interface MailboxParts {
  mailbox: Mailbox;
  inbox: Inbox;
  log: Log;
}

type Handler = (permit: Permit, parts: MailboxParts, exchange: Exchange) => Promise<HttpResponse>;

const MAX_PAGE_LENGTH = 500;

const flag = z.preprocess((given) => (given === '1' || given === '0' ? given === '1' : given), value.flag);
const limit = value.count.pipe(z.number().min(1)).transform((asked) => Math.min(asked, MAX_PAGE_LENGTH));

const pullQuery = z.object({ mark_read: flag.default(false), limit: limit.default(50) });
const historyQuery = z.object({
  limit: limit.default(20),
  offset: value.count.pipe(z.number().max(1e9)).default(0),
  session_id: z.string().optional(),
  poll_type: z.string().optional(),
  // A message stays in the history until it expires, so there is no archive to include.
  include_archived: flag.optional(),
});

function polls(permit: Permit, messages: readonly StoredMessage[]): HttpResponse {
  return ok(pollsJson(actorOf(permit), messages));
}

/** Calls back with whether the whole response was handed to the system. Node also emits `finish` after a failed write. */
function onceEnded({ request: { socket }, response }: Exchange, ended: (wasSent: boolean) => void): void {
  if (socket.destroyed) {
    ended(false);
    return;
  }
  let wasSent = false;
  response.prependOnceListener('finish', () => (wasSent = !socket.destroyed));
  onClose(response, () => {
    ended(wasSent);
  });
}

const accept: Handler = async (permit, { mailbox }) => ok(await mailbox.accept(permit));

const HANDLERS: Record<MailboxOperation, Handler> = {
  push: accept,
  respond: accept,

  async pull(permit, { inbox, log }, exchange) {
    const query = new EndpointRequest(permit.request).query(pullQuery);
    // The response to a HEAD has no messages in it.
    if (!query.mark_read || permit.method === 'HEAD') return polls(permit, await inbox.peek(permit, query.limit));
    const taken = await inbox.take(permit, query.limit);
    onceEnded(exchange, (wasSent) => {
      inbox.finish(taken, wasSent).catch((error: unknown) => {
        log.error({ err: error }, 'the end of a pull could not be stored, so its messages will be pulled again');
      });
    });
    return polls(permit, taken);
  },

  async history(permit, { inbox }) {
    const { session_id, poll_type, ...page } = new EndpointRequest(permit.request).query(historyQuery);
    const type = poll_type === undefined ? undefined : pollTypeIn(poll_type, 'poll_type');
    return polls(permit, await inbox.history(permit, { ...page, sessionId: session_id, type }));
  },

  /** The route is open, so it tells a caller only about that caller's own mailbox. */
  async status(permit, { inbox }) {
    if (!permit.request.identity) return ok({ status: 'online' });
    const unread = await inbox.countUnread(permit);
    return ok({
      status: 'online',
      pending_messages: unread,
      pending_by_agent: { [shortName(actorOf(permit))]: unread },
    });
  },
};

/** Answers an admitted request on one of the mailbox's routes. Send the response on `exchange`. */
export function handleMailboxRoute(
  operation: MailboxOperation,
  ...given: Parameters<Handler>
): Promise<HttpResponse | Refusal> {
  return HANDLERS[operation](...given).catch(asRefusal);
}
