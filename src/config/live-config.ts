import { EventEmitter } from 'node:events';
import { stat } from 'node:fs/promises';
import { BackgroundTask } from '../core/background-task.js';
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
  'limits.headers': ({ config }) => config.limits.headers,
};

/** Polling `stat` follows symbolic links, so it sees a rename into place and a Kubernetes ConfigMap swap alike. */
async function fingerprint(files: readonly string[]): Promise<string> {
  const stats = await Promise.all(files.map((file) => stat(file).catch(() => undefined)));
  return stats.map((found) => found && [found.ino, found.size, found.mtimeMs, found.ctimeMs].join()).join(';');
}

/** The config in force. A bad file leaves the last good one there. */
export class LiveConfig extends EventEmitter<{ loaded: [Snapshot]; refused: [error: unknown] }> {
  private snapshot: Snapshot;
  private readonly fixed: string[];
  /** The files that the last attempted config refers to. If one of them got it refused, fixing that file reloads it. */
  private referencedFiles: string[] = [];
  private loading: Promise<unknown> = Promise.resolve();
  private readonly stopping = new AbortController();
  private lastSeen: string | undefined;
  private lastTried: string | undefined;
  private readonly watcher = new BackgroundTask(
    () => this.reloadIfChanged(),
    () => undefined,
  );

  constructor(
    first: Snapshot,
    private readonly overrides: Overrides = {},
  ) {
    super();
    this.snapshot = first;
    this.fixed = Object.values(FIXED_AT_START).map((read) => JSON.stringify(read(first)));
  }

  get current(): Snapshot {
    return this.snapshot;
  }

  /** The keys whose new values wait for a restart. */
  get awaitingRestart(): string[] {
    return Object.entries(FIXED_AT_START)
      .filter(([, read], index) => JSON.stringify(read(this.snapshot)) !== this.fixed[index])
      .map(([key]) => key);
  }

  /** If the file is invalid, emits `refused` and rejects with the same error. */
  reload(): Promise<Snapshot> {
    // Loads run one at a time, so that a slow load of an older file cannot replace a newer one.
    const loaded = this.loading.then(() => this.load());
    this.loading = loaded.catch(() => undefined);
    return loaded;
  }

  watch(): void {
    this.watcher.repeat(POLL_MILLISECONDS);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([this.watcher.stop(), this.loading]);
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
