import { Pool } from 'undici';
import type { Destination } from '../config/destinations.js';
import type { Snapshot } from '../config/snapshot.js';
import { connector } from '../network/connector.js';

function settingsOf({ certificates }: Snapshot, { origin }: Destination): string {
  return JSON.stringify([origin, certificates.upstream]);
}

/** A pool of connections for each server. A reload ends a pool only if it changes that server's address or certificates. */
export class Pools {
  private snapshot: Snapshot | undefined;
  private readonly bySettings = new Map<string, Pool>();
  private readonly byDestination = new Map<Destination, Pool>();

  /** `destination` is one of the snapshot's. */
  for(snapshot: Snapshot, destination: Destination): Pool {
    if (snapshot !== this.snapshot) this.closeUnused(snapshot);
    return this.byDestination.get(destination) ?? this.open(snapshot, destination);
  }

  async close(): Promise<void> {
    await Promise.all([...this.bySettings.values()].map((pool) => pool.destroy()));
  }

  private open(snapshot: Snapshot, destination: Destination): Pool {
    const settings = settingsOf(snapshot, destination);
    const tls = { ...snapshot.certificates.upstream, rejectUnauthorized: true };
    const pool = this.bySettings.get(settings) ?? new Pool(destination.origin, { connect: connector(tls) });
    this.bySettings.set(settings, pool);
    this.byDestination.set(destination, pool);
    return pool;
  }

  private closeUnused(snapshot: Snapshot): void {
    const { agent, byRoute } = (this.snapshot = snapshot).destinations;
    const used = new Set([agent, ...byRoute.values()].map((one) => one && settingsOf(snapshot, one)));
    this.byDestination.clear();
    for (const [settings, pool] of this.bySettings) {
      if (used.has(settings)) continue;
      this.bySettings.delete(settings);
      pool.close().catch(() => undefined);
    }
  }
}
