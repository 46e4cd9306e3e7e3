import type { RequestSoFar } from '../../admission/request.js';
import { sha256Hex } from '../../core/hash.js';
import { asRefusal, Refusal } from '../../core/refusal.js';
import { type ResponseFilter, delayResponse } from '../../upstream/response-filters.js';
import { SESSION_HEADER, UnknownSession } from '../../protocols/mcp-headers.js';
import { routeName } from '../../protocols/route.js';
import type { Committer } from '../../receipts/committer.js';
import type { Transaction } from '../../store/commit.js';
import type { HasRecord } from '../../store/preconditions.js';
import type { Collection, RecordReader } from '../../store/records.js';

interface Session {
  /** A digest of the route and the session id, which is itself a credential and is never stored. */
  id: string;
  /** Empty for a caller without a proof. All such callers count as one. */
  actor: string;
  key: string;
  expiresAt: number;
}

export type Renewal = (transaction: Transaction) => Promise<void>;

const SESSIONS: Collection<Session> = {
  kind: 'mcp_session',
  id: ({ id }) => id,
  subject: ({ actor }) => actor,
  discardAt: ({ expiresAt }) => expiresAt,
};

function sessionOf({ route, identity, snapshot }: RequestSoFar, sessionId: string): Session {
  return {
    id: sha256Hex(`${route && routeName(route)} ${sessionId}`),
    actor: identity?.name ?? '',
    key: identity?.signer?.key ?? '',
    expiresAt: Date.now() + snapshot.config.limits.mcp_session_ttl * 1000,
  };
}

/** Renewing on every request would cost each a synced write, so it waits until a tenth of the lifetime has passed. */
export function renewalThreshold({ expiresAt }: { expiresAt: number }): number {
  return expiresAt - (expiresAt - Date.now()) / 10;
}

/** The precondition that the call's session, if it names one, is the caller's own and needs no renewal. */
export function ownSession(request: RequestSoFar): HasRecord | undefined {
  const sessionId = request.call?.session;
  if (sessionId === undefined) return undefined;
  const session = sessionOf(request, sessionId);
  const { id, actor, key } = session;
  return { collection: SESSIONS, id, fields: { actor, key }, keptUntilAfter: renewalThreshold(session) };
}

/** Who opened which MCP session. It is in the store, so that it outlives a restart and holds on every replica. */
export class McpSessions {
  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {}

  /**
   * An unknown session and another's get the same refusal, the 404 that tells a client to initialize again.
   * For the caller's own session, this returns the step that renews it, if that is due.
   */
  async check(request: RequestSoFar, sessionId: string): Promise<Refusal | Renewal | undefined> {
    const renewed = sessionOf(request, sessionId);
    const isOwn = (found: Session | undefined): found is Session =>
      found?.actor === renewed.actor && found.key === renewed.key && Date.now() < found.expiresAt;
    const stored = await this.store.get(SESSIONS, renewed.id);
    if (!isOwn(stored)) {
      // Shadow mode waives a 403, so sessions that were opened before the gateway was installed keep working.
      return new UnknownSession(request.shadowed ? 'not_yours' : 'not_found');
    }
    if (stored.expiresAt > renewalThreshold(renewed)) return undefined;
    return async (transaction) => {
      if (isOwn(await transaction.get(SESSIONS, renewed.id))) await transaction.put(SESSIONS, renewed);
    };
  }

  /** Records a session that the response opens before the caller can see its id, and forgets one that it ends. */
  filterFor(request: RequestSoFar): ResponseFilter | undefined {
    const sessionId = request.call?.session;
    if (sessionId === undefined) {
      return delayResponse((_status, { [SESSION_HEADER]: opened }) =>
        opened === undefined ? undefined : this.open(request, String(opened)),
      );
    }
    if (request.http.method !== 'DELETE') return undefined;
    const session = sessionOf(request, sessionId);
    // A session that the server has ended is harmless, so one that cannot be removed is left to expire.
    const forget = (): Promise<void> =>
      this.committer.change(({ transaction }) => transaction.remove(SESSIONS, session)).catch(() => undefined);
    return delayResponse((status) => (status < 300 ? forget() : undefined));
  }

  /** At a cap, an actor's new session takes the place of its own longest unused one, and never of another's. */
  private async open(request: RequestSoFar, sessionId: string): Promise<void> {
    const { limits } = request.snapshot.config;
    const session = sessionOf(request, sessionId);
    await this.committer
      .change(async ({ transaction }) => {
        const isFull =
          (await transaction.count(SESSIONS, session.actor)) >= limits.mcp_sessions_per_actor ||
          (await transaction.count(SESSIONS)) >= limits.mcp_sessions;
        if (isFull) {
          const own = await transaction.list(SESSIONS, { subject: session.actor });
          const [stalest] = own.sort((one, other) => one.expiresAt - other.expiresAt);
          if (!stalest) throw new Refusal('unavailable', 'There is no room for another session.', { retryAfter: 60 });
          await transaction.remove(SESSIONS, stalest);
        }
        await transaction.put(SESSIONS, session);
      })
      .catch((error: unknown) => {
        throw asRefusal(error);
      });
  }
}
