import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { PublicKey, Signer } from '../proof/keys.js';
import type { Revocations } from './revocations.js';

/** Which key speaks for which name. Roles are not here: they come from the config alone. */
export class Directory {
  constructor(private readonly revocations: Revocations) {}

  /** Nothing for a name that is unknown or revoked, and the caller must not let anyone tell which. */
  async lookUp(snapshot: Snapshot, name: Name): Promise<Signer | undefined> {
    const key = await this.keyOf(snapshot, name);
    if (key === undefined) return undefined;
    const signer = { name, key };
    return (await this.revocations.bars(signer)) ? undefined : signer;
  }

  /** Whether what this signer once authorised still counts: its key is not revoked, rotated or removed. */
  async stands(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return (await this.lookUp(snapshot, signer.name))?.key === signer.key;
  }

  async standsAsOperator(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return snapshot.config.operators.has(signer.name) && (await this.stands(snapshot, signer));
  }

  /** The key on record, revoked or not. */
  keyOf(snapshot: Snapshot, name: Name): Promise<PublicKey | undefined> {
    return Promise.resolve(snapshot.keys.byName.get(name));
  }
}
