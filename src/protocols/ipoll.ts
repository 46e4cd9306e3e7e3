import { type Name, parseName } from '../core/names.js';
import { badRequest } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { type JsonObject, readJsonObject } from './json-body.js';
import { queryValue, requireNotInQuery } from './key-spelling.js';
import type { Call, RouteRequest } from './route.js';

const POLL_TYPES = ['PUSH', 'PULL', 'SYNC', 'TASK', 'ACK'] as const;
type PollType = (typeof POLL_TYPES)[number];

const KEYS_READ = ['poll_type', 'type', 'from_agent', 'from', 'to_agent', 'to', 'metadata'];

function nameIn(text: string, key: string): Name {
  const name = parseName(text.trim());
  if (!name) throw badRequest(`${key} must be an actor's name, not ${quoted(text)}.`);
  return name;
}

export function pollTypeIn(text: string, key: string): PollType {
  const spelled = text.trim().toUpperCase();
  const type = POLL_TYPES.find((known) => known === spelled);
  if (!type) throw badRequest(`${key} must be one of ${POLL_TYPES.join(', ')}, not ${quoted(text)}.`);
  return type;
}

type Parse<T> = (text: string, key: string) => T;

/** Clients prefer the short key and hubs the long one, so where both are present they must agree. */
function longOrShortField<T>(message: JsonObject, longKey: string, shortKey: string, parse: Parse<T>): T | undefined {
  const [long, short] = [longKey, shortKey].map((key) => {
    const text = message.text(key);
    return text === undefined ? undefined : parse(text, key);
  });
  if (long !== undefined && short !== undefined && long !== short) {
    throw badRequest(`${longKey} and ${shortKey} disagree. Give one of them, or make them equal.`);
  }
  return long ?? short;
}

export function recipientIn(message: JsonObject): Name | undefined {
  return longOrShortField(message, 'to_agent', 'to', nameIn);
}

/** Text that is not a valid class name becomes `unknown`, so that arbitrary text from a caller is not passed on. */
function declaredClassOf(message: JsonObject): string | undefined {
  const declared = message.object('metadata')?.text('action_class')?.trim().toLowerCase();
  return declared === undefined || /^[a-z0-9_]{1,64}$/.test(declared) ? declared : 'unknown';
}

function readMessage({ body, headers, target, maxJsonDepth }: RouteRequest, defaultType: PollType): Call {
  const message = readJsonObject(body, headers, maxJsonDepth);
  requireNotInQuery(target.query, KEYS_READ);
  return {
    operation: longOrShortField(message, 'poll_type', 'type', pollTypeIn) ?? defaultType,
    sender: longOrShortField(message, 'from_agent', 'from', nameIn),
    recipient: recipientIn(message),
    declaredClass: declaredClassOf(message),
    json: true,
  };
}

export function readPush(request: RouteRequest): Call {
  const call = readMessage(request, 'PUSH');
  if (!call.recipient) throw badRequest('A pushed message needs to_agent.');
  return call;
}

export function readResponse(request: RouteRequest): Call {
  const call = readMessage(request, 'ACK');
  if (call.operation !== 'ACK') throw badRequest('A response is an ACK. Send other types to /api/ipoll/push.');
  return call;
}

/** The inbox is named in the path or by `?agent=`. With neither, a hub would list everyone's messages. */
export function readInbox({ parameters, target, body }: RouteRequest): Call {
  if (body.length > 0) throw badRequest('Read an inbox without a body, which could name another.');
  const names = [parameters.name, queryValue(target.query, 'agent')].filter((text) => text !== undefined);
  const [inbox, other = inbox] = names.map((text) => nameIn(text, 'The inbox'));
  if (!inbox) throw badRequest('Name the inbox, with ?agent=.');
  if (other !== inbox) throw badRequest('The path and ?agent= name different inboxes.');
  return { inbox };
}
