import type { Snapshot } from '../config/snapshot.js';
import { familyOf, type Name } from '../core/names.js';
import type { PublicKey, Signer } from '../proof/keys.js';
import type { ClaimedNames } from './claims/claimed-names.js';
import type { Hub } from './hub.js';
import type { Revocations } from './revocations.js';

/** Maps names to keys. Roles come only from the config. */
export class Directory {
  constructor(
    private readonly revocations: Revocations,
    private readonly claimed: ClaimedNames,
    private readonly hub: Hub,
  ) {}

  /** Returns nothing for an unknown or a revoked name. The caller must not reveal which of the two it is. */
  async lookUp(snapshot: Snapshot, name: Name): Promise<Signer | undefined> {
    const key = await this.keyOf(snapshot, name);
    return key === undefined || (await this.revocations.isRevoked({ name, key })) ? undefined : { name, key };
  }

  /** Whether the signer's key is still in force: not revoked, rotated or removed. */
  async isValid(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return (await this.lookUp(snapshot, signer.name))?.key === signer.key;
  }

  async isValidOperator(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return snapshot.config.operators.has(signer.name) && (await this.isValid(snapshot, signer));
  }

  /** The key on record, revoked or not: the config's, then a claim's, then the hub's. */
  async keyOf(snapshot: Snapshot, name: Name): Promise<PublicKey | undefined> {
    const configured = snapshot.keys.byName.get(name);
    // The gateway's own agent may accept proposals and ask about anyone, so only the config can set its key.
    if (configured || name === snapshot.config.name || familyOf(name) !== 'aint') return configured;
    const claimed = await this.claimed.keyOf(name);
    const key = claimed ?? (await this.hub.keyOf(snapshot, name));
    // One key has one name, and the earlier source keeps it.
    if (key === undefined || snapshot.keys.byKey.has(key)) return undefined;
    return claimed || !(await this.claimed.holderOf(key)) ? key : undefined;
  }

  /** Whether both the name and the key are unassigned and not revoked. */
  async isUnused(snapshot: Snapshot, { name, key }: Signer): Promise<boolean> {
    const { config } = snapshot;
    if (name === config.name || config.also_serves.includes(name) || (await this.revocations.isRevoked({ name })))
      return false;
    return !(await this.isReservedKey(snapshot, key)) && (await this.keyOf(snapshot, name)) === undefined;
  }

  /** A key that is in the config, or revoked, cannot be claimed. */
  async isReservedKey(snapshot: Snapshot, key: PublicKey): Promise<boolean> {
    return snapshot.keys.byKey.has(key) || (await this.revocations.isRevoked({ key }));
  }
}
