import type { Snapshot } from '../config/snapshot.js';
import type { Address } from '../config/values.js';
import type { Handler, ListenerSettings } from '../http/listener.js';

/** One port of the gateway. Its `handle` reads a request, calls `admit()` and writes the outcome. */
export interface Server extends Handler {
  readonly address: Address;
  settings(snapshot: Snapshot): ListenerSettings;
  /** Called once the port is open. */
  onListening?(listener: { readonly connectionCount: number }): void;
  /** Called before the port drains. */
  onDraining?(): void;
  /** Called once the port has drained. */
  close?(): Promise<void>;
}

/** What one server may know of the others. */
export interface ServerStatus {
  /** The URL of each server whose port is open, by its name. */
  readonly urls: Partial<Record<string, string>>;
  /** True while every port is open and none is draining. */
  readonly ready: boolean;
}
