import type { Petition } from '../../admission/petition.js';
import type { Waiter } from '../../holds/hold-passes.js';
import type { Exchange } from '../../http/exchange.js';

/** Each waiting call polls the store. An actor's further calls are told of their holds at once. */
const MOST_WAITING_PER_ACTOR = 100;

function requestKey({ route, classified }: Petition, id: unknown): string {
  return JSON.stringify([route?.path, classified?.call.session, id]);
}

/** The held calls whose connections are open, and the three things that end such a wait early. */
export class WaitingCalls {
  private readonly byActor = new Map<string | undefined, Map<AbortController, string>>();
  private draining = false;

  /** Lasts until the exchange closes. */
  add({ response }: Exchange, petition: Petition): Pick<Waiter, 'signal' | 'mayWait'> {
    const ending = new AbortController();
    if (response.destroyed) return { signal: AbortSignal.abort(), mayWait: false };
    const actor = petition.caller?.name;
    const calls = this.byActor.get(actor) ?? new Map<AbortController, string>();
    this.byActor.set(actor, calls.set(ending, requestKey(petition, petition.classified?.call.awaited?.id)));
    response.once('close', () => {
      ending.abort();
      calls.delete(ending);
      if (calls.size === 0) this.byActor.delete(actor);
    });
    return { signal: ending.signal, mayWait: !this.draining && calls.size <= MOST_WAITING_PER_ACTOR };
  }

  /** An MCP client that times out may leave its connection open, and say so in a notification. */
  noteCancellation(petition: Petition): void {
    const id = petition.classified?.call.cancels;
    if (id === undefined) return;
    const cancelled = requestKey(petition, id);
    for (const [ending, key] of this.byActor.get(petition.caller?.name) ?? []) if (key === cancelled) ending.abort();
  }

  drain(): void {
    this.draining = true;
    for (const calls of this.byActor.values()) for (const ending of calls.keys()) ending.abort();
  }
}
