import { EventEmitter } from 'node:events';
import { stat } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { BackgroundTask } from '../core/background-task.js';
import { Mutex } from '../core/mutex.js';
import { loadConfig } from './load-config.js';
import type { Overrides, Snapshot } from './snapshot.js';

const POLL_MILLISECONDS = 400;

/** Settings that were used to open sockets and files, so a change to them needs a restart. */
const FIXED_AT_START: Record<string, (snapshot: Snapshot) => unknown> = {
  listen: ({ config }) => config.listen,
  admin: ({ config }) => config.admin,
  state: ({ stateFolder }) => stateFolder,
  store: ({ config }) => config.store,
  tls: ({ config }) => config.tls !== undefined,
  admin_tls: ({ config }) => config.admin_tls !== undefined,
  'outbound.listen': ({ config }) => config.outbound?.listen,
  'outbound.services.*.listen': ({ config }) =>
    new Map([...(config.outbound?.services ?? [])].flatMap(([name, { listen }]) => (listen ? [[name, listen]] : []))),
  'limits.headers': ({ config }) => config.limits.headers,
};

/** Polling `stat` follows symbolic links, so it sees a rename into place and a Kubernetes ConfigMap swap alike. */
async function fingerprint(files: readonly string[]): Promise<string> {
  const stats = await Promise.all(files.map((file) => stat(file).catch(() => undefined)));
  return stats.map((found) => found && [found.ino, found.size, found.mtimeMs, found.ctimeMs].join()).join(';');
}

/** The config in force. If the file becomes invalid, the last valid config stays. */
export class LiveConfig extends EventEmitter<{ loaded: [Snapshot]; refused: [error: unknown] }> {
  private snapshot: Snapshot;
  /** The files that the last attempted config refers to. If one of them got it refused, fixing that file reloads it. */
  private referencedFiles: string[] = [];
  /** Loads run one at a time, so that a slow load of an older file cannot replace a newer one. */
  private readonly loading = new Mutex();
  private readonly stopping = new AbortController();
  private lastSeen: string | undefined;
  private lastTried: string | undefined;
  private readonly watcher = new BackgroundTask(
    () => this.reloadIfChanged(),
    () => undefined,
  );

  constructor(
    private readonly first: Snapshot,
    private readonly overrides: Overrides = {},
  ) {
    super();
    this.snapshot = first;
  }

  get current(): Snapshot {
    return this.snapshot;
  }

  /** The keys whose new values wait for a restart. */
  get awaitingRestart(): string[] {
    return Object.entries(FIXED_AT_START)
      .filter(([, read]) => !isDeepStrictEqual(read(this.snapshot), read(this.first)))
      .map(([key]) => key);
  }

  /** If the file is invalid, emits `refused` and rejects with the same error. */
  reload(): Promise<Snapshot> {
    return this.loading.run(() => this.load());
  }

  watch(): void {
    this.watcher.repeat(POLL_MILLISECONDS);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const loadsEnded = this.loading.run(() => Promise.resolve());
    await Promise.all([this.watcher.stop(), loadsEnded]);
  }

  private async load(): Promise<Snapshot> {
    const { snapshot: previous, overrides } = this;
    let next: Snapshot;
    try {
      next = await loadConfig(previous.file, {
        overrides,
        referencedFiles: (this.referencedFiles = []),
        previous,
        signal: this.stopping.signal,
      });
    } catch (error) {
      if (!this.stopping.signal.aborted) this.emit('refused', error);
      throw error;
    }
    const contentOf = ({ hash, certificates }: Snapshot): string => JSON.stringify([hash, certificates]);
    if (contentOf(next) !== contentOf(this.snapshot)) this.snapshot = next;
    this.emit('loaded', this.snapshot);
    return this.snapshot;
  }

  /** A file is read only when it is unchanged for one poll, because a half-written config can be valid and too permissive. */
  private async reloadIfChanged(): Promise<void> {
    const seen = await fingerprint([
      ...new Set([this.snapshot.file, ...this.snapshot.certificates.files, ...this.referencedFiles]),
    ]);
    const isStable = seen === this.lastSeen;
    this.lastSeen = seen;
    if (!isStable || seen === this.lastTried) return;
    this.lastTried = seen;
    await this.reload();
  }
}
