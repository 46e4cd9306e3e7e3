import type { RequestSoFar } from '../../admission/request.js';
import type { Waiter } from '../../holds/passes.js';
import type { Exchange } from '../../http/exchange.js';
import { onClose } from '../../http/on-close.js';

/** Each waiting call polls the store. An actor's further calls are told of their holds at once. */
const MAX_WAITING_PER_ACTOR = 100;

function requestKey({ route, call }: RequestSoFar, id: unknown): string {
  return JSON.stringify([route?.service, route?.path, call?.session, id]);
}

/** The held calls whose connections are open, so that a closed connection, a cancellation or a drain can end the wait. */
export class WaitingCalls {
  private readonly byActor = new Map<string | undefined, Map<AbortController, string>>();
  private bodyBytes = 0;
  private draining = false;

  /** Lasts until the exchange closes. */
  add({ response }: Exchange, request: RequestSoFar): Pick<Waiter, 'signal' | 'mayWait'> {
    const ending = new AbortController();
    if (response.destroyed) return { signal: AbortSignal.abort(), mayWait: false };
    const actor = request.identity?.name;
    const calls = this.byActor.get(actor) ?? new Map<AbortController, string>();
    this.byActor.set(actor, calls.set(ending, requestKey(request, request.call?.awaited?.id)));
    // A waiting call keeps its body. Together they may take half the room, so that admitted calls still find some.
    const size = request.http.body?.bytes.length ?? 0;
    const fits = this.bodyBytes + size <= request.snapshot.config.limits.bytes_in_flight / 2;
    const mayWait = fits && !this.draining && calls.size <= MAX_WAITING_PER_ACTOR;
    const counted = mayWait ? size : 0;
    this.bodyBytes += counted;
    onClose(response, () => {
      this.bodyBytes -= counted;
      ending.abort();
      calls.delete(ending);
      if (calls.size === 0) this.byActor.delete(actor);
    });
    return { signal: ending.signal, mayWait };
  }

  /** An MCP client that times out may leave its connection open, and say so in a notification. */
  noteCancellation(request: RequestSoFar): void {
    const id = request.call?.cancels;
    if (id === undefined) return;
    const cancelled = requestKey(request, id);
    for (const [ending, key] of this.byActor.get(request.identity?.name) ?? []) if (key === cancelled) ending.abort();
  }

  drain(): void {
    this.draining = true;
    for (const calls of this.byActor.values()) for (const ending of calls.keys()) ending.abort();
  }
}
