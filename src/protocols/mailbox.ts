import type { Name } from '../core/names.js';
import { badRequest } from '../core/refusal.js';
import { type Intent, newIntent } from '../policy/intent.js';
import type { RawRequest } from './adapter.js';
import { memberText } from './canonical-json.js';
import { readInbox, readPush, readResponse, recipientIn } from './ipoll.js';
import { type JsonObject, readJsonObject } from './json-body.js';
import { plainRoute, type Route } from './route.js';

const MAX_ID_LENGTH = 256;

/** Having received a message entitles an actor to respond, so this needs no relation. Only a mailbox can check that. */
export const RESPOND_INTENT: Intent = newIntent('ipoll_respond', { floor: '#10000' });

/** What a mailbox keeps of a request's body. */
export interface Payload {
  content: string;
  sessionId?: string;
  replyTo?: string;
  /** A JSON object, as it was written. */
  metadata: string;
}

export interface ResponsePayload extends Payload {
  replyTo: string;
  /** Whom the responder takes for the message's sender. */
  recipient?: Name;
}

type Body = Pick<RawRequest, 'body' | 'headers' | 'maxJsonDepth'>;

function requiredText(message: JsonObject, key: string): string {
  const text = message.text(key);
  if (text === undefined) throw badRequest(`The message needs ${key}, as a string.`);
  return text;
}

function idIn(message: JsonObject, key: string): string | undefined {
  const id = message.text(key);
  if (id && id.length > MAX_ID_LENGTH) throw badRequest(`${key} may have up to ${MAX_ID_LENGTH} characters.`);
  return id;
}

/** AInternet's client takes `metadata.trust_score` for the hub's rating of the sender, so a sender must not set it. */
function metadataIn(message: JsonObject, body: Buffer): string {
  const metadata = message.object('metadata');
  if (metadata && Object.hasOwn(metadata.value, 'trust_score'))
    throw badRequest("Leave out metadata.trust_score, which the recipient would take for the hub's rating of you.");
  return (metadata && memberText(body.toString(), 'metadata')) ?? '{}';
}

export function readPushPayload({ body, headers, maxJsonDepth }: Body): Payload {
  const message = readJsonObject(body, headers, maxJsonDepth);
  return {
    content: requiredText(message, 'content'),
    sessionId: idIn(message, 'session_id'),
    replyTo: idIn(message, 'reply_to'),
    metadata: metadataIn(message, body),
  };
}

/** The message's id goes into the metadata too, because that is the only place where AInternet's client shows it. */
export function readResponsePayload({ body, headers, maxJsonDepth }: Body): ResponsePayload {
  const message = readJsonObject(body, headers, maxJsonDepth);
  const replyTo = idIn(message, 'poll_id')?.trim();
  if (!replyTo) throw badRequest('A response needs poll_id, the id of the message that it responds to.');
  if (message.object('metadata')?.field('reply_to') !== undefined)
    throw badRequest('Leave out metadata.reply_to. The mailbox sets it to poll_id.');
  const given = metadataIn(message, body).slice(1, -1).trim();
  const metadata = `{"reply_to":${JSON.stringify(replyTo)}${given && ','}${given}}`;
  return { content: requiredText(message, 'response'), replyTo, metadata, recipient: recipientIn(message) };
}

export type MailboxOperation = 'push' | 'respond' | 'pull' | 'history' | 'status';

// A payload is read with the call, so that a message which the mailbox could not keep is refused, and not held first.
const PUSH: Route = {
  methods: ['POST'],
  path: '/api/ipoll/push',
  actions: ['ipoll_push', 'ipoll_push_task'],
  read(request) {
    const call = readPush(request);
    readPushPayload(request);
    return call;
  },
  actionFor: (pollType) => (pollType === 'TASK' ? 'ipoll_push_task' : 'ipoll_push'),
};

const RESPOND = plainRoute(RESPOND_INTENT.action, { methods: ['POST'], path: '/api/ipoll/respond' }, (request) => {
  const call = readResponse(request);
  readResponsePayload(request);
  // A response goes to the message's sender, whom this gateway need not serve otherwise.
  return { ...call, recipient: undefined };
});

const get = (path: string, action: string, read?: Route['read']): Route =>
  plainRoute(action, { methods: ['GET'], path }, read);
const HEALTH = get('/health', 'ipoll_status');

const OPERATIONS = new Map<Route | undefined, MailboxOperation>([
  [PUSH, 'push'],
  [RESPOND, 'respond'],
  [get('/api/ipoll/pull/{name}', 'ipoll_pull', readInbox), 'pull'],
  [get('/api/ipoll/history/{name}', 'ipoll_pull', readInbox), 'history'],
  [get('/api/ipoll/history', 'ipoll_pull', readInbox), 'history'],
  [get('/api/ipoll/status', 'ipoll_status'), 'status'],
  [HEALTH, 'status'],
]);

/** The routes that take the place of the built-in I-Poll ones. `/health` stays with an agent that serves HTTP. */
export function mailboxRoutes(hasUpstream: boolean): Route[] {
  return [...OPERATIONS.keys()].flatMap((route) => (route && !(route === HEALTH && hasUpstream) ? route : []));
}

/** Returns nothing for a route that the mailbox does not answer. */
export function mailboxOperation(route: Route | undefined): MailboxOperation | undefined {
  return OPERATIONS.get(route);
}
