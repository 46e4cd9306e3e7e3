import { Pool } from 'undici';
import type { Destination } from '../config/destinations.js';
import type { Snapshot } from '../config/snapshot.js';
import { connector } from '../network/connector.js';
import { tlsFor } from './destination.js';

function settingsOf(snapshot: Snapshot, destination: Destination): string {
  return JSON.stringify([destination.origin, tlsFor(snapshot, destination)]);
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
    const tls = tlsFor(snapshot, destination);
    const pool = this.bySettings.get(settings) ?? new Pool(destination.origin, { connect: connector(tls) });
    this.bySettings.set(settings, pool);
    this.byDestination.set(destination, pool);
    return pool;
  }

  private closeUnused(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    const all = [snapshot, ...snapshot.services.values()].flatMap(({ destinations: { agent, byRoute } }) => [
      agent,
      ...byRoute.values(),
    ]);
    const used = new Set(all.map((one) => one && settingsOf(snapshot, one)));
    this.byDestination.clear();
    for (const [settings, pool] of this.bySettings) {
      if (used.has(settings)) continue;
      this.bySettings.delete(settings);
      pool.close().catch(() => undefined);
    }
  }
}
