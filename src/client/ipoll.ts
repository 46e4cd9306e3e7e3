import { parseName, requireName } from '../core/names.js';
import type { Posture } from '../core/posture.js';
import { ConnectionError } from './errors.js';
import type { HoldState } from './holds.js';
import type { Transport } from './transport.js';

export type PollType = 'PUSH' | 'PULL' | 'SYNC' | 'TASK' | 'ACK';

export interface SendOptions {
  /** PUSH by default. */
  type?: PollType;
  /** `action_class` in it declares the message's autonomy class. */
  metadata?: object;
  sessionId?: string;
  /** A repeat with this key gets the same hold, or the same message in a gateway's mailbox. */
  idempotencyKey?: string;
}

/** The result for a message that was not rejected. `status` and `body` are the agent's, and may be an error. */
export type Delivery =
  | { decision: 'admit'; posture: Posture; status: number; body: unknown }
  | {
      decision: 'hold';
      posture: Posture;
      hold: Pick<HoldState, 'id' | 'status' | 'action' | 'route_posture' | 'required_posture' | 'needs' | 'reason'>;
    }
  /** A gateway in shadow mode forwarded the message. `wouldBe` is its decision in enforce mode. */
  | { decision: 'shadow'; wouldBe: 'hold' | 'reject'; posture: Posture; status: number; body: unknown };

export interface Message {
  id: string;
  from: string;
  to: string;
  type: string;
  content: string;
  metadata?: unknown;
  sessionId?: string;
  /** The id of the message that this one responds to. */
  replyTo?: string;
  createdAt?: string;
}

export interface PullOptions {
  /** True by default. A message that is left unread is pulled again, until it is responded to. */
  markRead?: boolean;
  limit?: number;
}

/** Accepts both sets of field names that inboxes use: `from`, `to`, `type` and their longer forms. */
function messageOf(poll: Record<string, unknown>): Message {
  const text = (value: unknown): string =>
    typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  // A gateway's mailbox gives a name twice, and the longer key has it with its suffix.
  const name = (short: unknown, long: unknown): string =>
    text(parseName(text(short)) === long ? (long ?? short) : (short ?? long));
  return {
    id: text(poll.id),
    from: name(poll.from, poll.from_agent),
    to: name(poll.to, poll.to_agent),
    type: text(poll.type ?? poll.poll_type ?? 'PUSH')
      .trim()
      .toUpperCase(),
    content: text(poll.content),
    metadata: poll.metadata,
    sessionId: text(poll.session_id) || undefined,
    replyTo: text(poll.reply_to) || undefined,
    createdAt: text(poll.created_at) || undefined,
  };
}

/** I-Poll messages. A rejection throws a `GatewayError`. */
export class IPoll {
  constructor(private readonly transport: Transport) {}

  async send(to: string, content: string, options: SendOptions = {}): Promise<Delivery> {
    const { type = 'PUSH', metadata, sessionId } = options;
    const message = { to_agent: requireName(to), poll_type: type, content, metadata, session_id: sessionId };
    return this.post('/api/ipoll/push', message, options);
  }

  /** Responds to a message with an ACK. */
  reply(
    pollId: string,
    response: string,
    options: Pick<SendOptions, 'idempotencyKey' | 'metadata'> = {},
  ): Promise<Delivery> {
    return this.post('/api/ipoll/respond', { poll_id: pollId, response, metadata: options.metadata }, options);
  }

  /** Reads the signer's inbox, in the gateway's mailbox or in a hub behind the gateway. */
  async pull({ markRead = true, limit }: PullOptions = {}): Promise<Message[]> {
    const { url, options } = this.transport;
    const { status, body } = await this.transport.exchange(
      'GET',
      `/api/ipoll/pull/${options.key.name}?mark_read=${String(markRead)}${limit === undefined ? '' : `&limit=${limit}`}`,
    );
    const { polls } = (body ?? {}) as { polls?: Record<string, unknown>[] };
    if (status < 300 && Array.isArray(polls)) return polls.map(messageOf);
    throw new ConnectionError(`the agent behind ${url} answered ${status}, and not with an inbox`);
  }

  private async post(path: string, fields: object, { idempotencyKey }: SendOptions): Promise<Delivery> {
    const { url, options } = this.transport;
    const headers = idempotencyKey === undefined ? undefined : { 'idempotency-key': idempotencyKey };
    const outcome = await this.transport.exchange('POST', path, { from_agent: options.key.name, ...fields }, headers);
    const { decision, posture, status, body, shadow } = outcome;
    if (!decision || !posture)
      throw new ConnectionError(`${url} answered ${status}, but is not a gateway's proxy port`);
    if (decision === 'admit') return { decision, posture, status, body };
    if (shadow) return { decision: 'shadow', wouldBe: decision, posture, status, body };
    if (decision === 'hold') return { decision, posture, hold: body as HoldState };
    throw new ConnectionError(`${url} rejected the message with ${status}, and gave no reason`);
  }
}
