import { EventEmitter } from 'node:events';
import { stat } from 'node:fs/promises';
import { BackgroundTask } from '../core/background-task.js';
import { loadConfig } from './load-config.js';
import type { Overrides, Snapshot } from './snapshot.js';

const POLL_MILLISECONDS = 400;

/** What was used to open sockets and files, and so cannot change under a running gateway. */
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
  /** The files that the latest version names. If it was refused for one of them, mending that file must load it. */
  private named: string[] = [];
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

  /** Throws what is wrong with the file, after reporting it as `refused`. */
  reload(): Promise<Snapshot> {
    // One at a time, so that a slow load of an older file cannot land on top of a newer one.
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
        named: (this.named = []),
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

  /** A file is read once it has stood still for one poll: half of a config can be a valid, and looser, config. */
  private async reloadIfChanged(): Promise<void> {
    const seen = await fingerprint([
      ...new Set([this.snapshot.file, ...this.snapshot.certificates.files, ...this.named]),
    ]);
    const settled = seen === this.lastSeen;
    this.lastSeen = seen;
    if (!settled || seen === this.lastTried) return;
    this.lastTried = seen;
    await this.reload();
  }
}
