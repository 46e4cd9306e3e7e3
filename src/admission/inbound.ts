import type { Snapshot } from '../config/snapshot.js';
import type { SignedRequest } from '../proof/scheme.js';
import type { Target } from '../protocols/target.js';

/** A request that has been read within the limits, and of which nothing is believed yet. */
export interface Inbound {
  snapshot: Snapshot;
  request: SignedRequest;
  target: Target;
  peer: { address: string; encrypted: boolean };
}
