import type { JSONRPCNotification, JSONRPCRequest } from '@modelcontextprotocol/server';
import type { Reply } from './reply.js';
import { ServerCalls, type ServerParts } from './server-calls.js';

/** A process and the HTTP exchanges that use it. It is stopped when it has had none for `limits.mcp_process_idle`. */
export abstract class RunningServer {
  /** Resolves once the process has ended, for whatever reason. */
  readonly gone: Promise<void>;
  isEnding = false;
  lastUsed = performance.now();
  protected readonly calls: ServerCalls;
  private readonly open = new Map<Reply, { isStream: boolean }>();
  private idleTimer: NodeJS.Timeout | undefined;
  private resolveGone: ((stopped: Promise<void>) => void) | undefined;

  constructor(
    private readonly parts: ServerParts,
    isShared: boolean,
  ) {
    this.gone = new Promise((resolve) => (this.resolveGone = resolve));
    const ending = (): void => {
      this.isEnding = true;
      clearTimeout(this.idleTimer);
      this.onEnding?.();
      this.resolveGone?.(this.calls.process.stop());
    };
    this.calls = new ServerCalls(parts, { unrelated: this.onUnrelated.bind(this), ending }, isShared);
  }

  /** A request is under way. A stream on which the client only listens does not count. */
  get isBusy(): boolean {
    return [...this.open.values()].some(({ isStream }) => !isStream);
  }

  get isUnused(): boolean {
    return this.open.size === 0;
  }

  stop(reason: string): Promise<void> {
    return this.calls.stop(reason);
  }

  protected abstract onUnrelated(message: JSONRPCRequest | JSONRPCNotification): void;

  protected onEnding?(): void;

  protected use(reply: Reply, isStream: boolean): void {
    reply.source = this.calls.process;
    this.open.set(reply, { isStream });
    clearTimeout(this.idleTimer);
    void reply.closed.then(() => {
      this.open.delete(reply);
      this.lastUsed = performance.now();
      if (!this.isUnused || this.isEnding) return;
      const seconds = this.parts.config.current.config.limits.mcp_process_idle;
      this.idleTimer = setTimeout(() => void this.stop('it was idle'), seconds * 1000);
    });
  }
}
