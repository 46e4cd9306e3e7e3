import { peerUrl } from '../../config/peers.js';
import { servesRecipient, type Snapshot } from '../../config/snapshot.js';
import { type Name, parseName } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { foldCase, quoted } from '../../core/text.js';
import type { MessageSenders } from '../message-senders.js';
import { readPush, readResponse } from '../../protocols/ipoll.js';
import { readJsonObject } from '../../protocols/json-body.js';
import type { RouteRequest } from '../../protocols/route.js';

const OWN_GATEWAY_SERVES = /^\/api\/(?:ipoll|cortex|snaft|ains\/resolve)\//;

export interface PeerTarget {
  /** The signature's tag. */
  name: Name;
  /** The peer's URL; absent for this gateway. */
  base?: string;
  /** Path and query below that URL. */
  target: string;
}

function peer({ config }: Snapshot, name: Name | undefined, target: string): PeerTarget | undefined {
  const base = name && config.outbound && peerUrl(config.outbound.peers, name);
  return name && base ? { name, base, target } : undefined;
}

function namedPeer(snapshot: Snapshot, { target: { raw, segments } }: RouteRequest): PeerTarget {
  const [, written = '', first = ''] = segments;
  const rest = raw.replace(/^\/[^/]*\/[^/?]*\/?/, '/');
  const destination = peer(snapshot, parseName(written), rest);
  if (!destination) throw new Refusal('no_route', `${quoted(written)} is not under outbound.peers.`);
  if (foldCase(first).trim() === 'admin')
    throw new Refusal('denied', 'Nothing under /admin is ever signed for the agent.');
  return destination;
}

function toRecipient(snapshot: Snapshot, recipient: Name, target: string): PeerTarget {
  const { name, also_serves, outbound } = snapshot.config;
  // A pattern for a whole mesh matches this gateway's own names too.
  const isOwn = (recipient === name || also_serves.includes(recipient)) && !outbound?.peers.has(recipient);
  const destination = isOwn ? undefined : peer(snapshot, recipient, target);
  if (destination) return destination;
  if (servesRecipient(snapshot, recipient)) return { name: snapshot.config.name, target };
  throw new Refusal('wrong_recipient', `${recipient} is not under outbound.peers.`);
}

/** An ACK for a sender that is no peer stays with this gateway's agent, from which that sender can pull it. */
function toSender(snapshot: Snapshot, request: RouteRequest, senders: MessageSenders): PeerTarget | undefined {
  // Only the mailbox knows the messages that the agent pulled from it, and their senders pull the responses there.
  if (snapshot.config.mailbox) return undefined;
  const { recipient } = readResponse(request);
  if (recipient) return toRecipient(snapshot, recipient, request.target.raw);
  const sender = senders.of(readJsonObject(request.body, request.headers, request.maxJsonDepth).field('poll_id'));
  if (sender === 'several')
    throw new Refusal('conflict', 'Messages of several senders have this poll_id. Add to_agent.');
  return peer(snapshot, sender, request.target.raw);
}

/** Where one of the agent's calls goes: a listed peer or this gateway, and nowhere else. Throws a `Refusal`. */
export function destinationOf(snapshot: Snapshot, request: RouteRequest, senders: MessageSenders): PeerTarget {
  const { method, target } = request;
  if (target.segments[0] === 'peers' && target.segments.length > 1) return namedPeer(snapshot, request);
  const own = { name: snapshot.config.name, target: target.raw };
  const path = foldCase(`/${target.segments.join('/')}`);
  if (method === 'POST' && path === '/api/ipoll/push')
    return toRecipient(snapshot, readPush(request).recipient ?? own.name, target.raw);
  if (method === 'POST' && path === '/api/ipoll/respond') return toSender(snapshot, request, senders) ?? own;
  if (OWN_GATEWAY_SERVES.test(path)) return own;
  throw new Refusal(
    'no_route',
    'Put /peers/NAME or /services/NAME before the path, with a name from under "outbound" in the config.',
  );
}
