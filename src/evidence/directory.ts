import type { Snapshot } from '../config/snapshot.js';
import { familyOf, type Name } from '../core/names.js';
import type { PublicKey, Signer } from '../proof/keys.js';
import type { ClaimedNames } from './claims/claimed-names.js';
import type { Hub } from './hub.js';
import type { Revocations } from './revocations.js';

/** Which key speaks for which name. Roles are not here: they come from the config alone. */
export class Directory {
  constructor(
    private readonly revocations: Revocations,
    private readonly claimed: ClaimedNames,
    private readonly hub: Hub,
  ) {}

  /** Nothing for a name that is unknown or revoked, and the caller must not let anyone tell which. */
  async lookUp(snapshot: Snapshot, name: Name): Promise<Signer | undefined> {
    const key = await this.keyOf(snapshot, name);
    return key === undefined || (await this.revocations.isRevoked({ name, key })) ? undefined : { name, key };
  }

  /** Whether what this signer once authorised still counts: its key is not revoked, rotated or removed. */
  async isValid(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return (await this.lookUp(snapshot, signer.name))?.key === signer.key;
  }

  async isValidOperator(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return snapshot.config.operators.has(signer.name) && (await this.isValid(snapshot, signer));
  }

  /** The key on record, revoked or not: the config's, then a claim's, then the hub's. */
  async keyOf(snapshot: Snapshot, name: Name): Promise<PublicKey | undefined> {
    const configured = snapshot.keys.byName.get(name);
    // The gateway's own agent may accept proposals and ask about anyone, so its key is never a caller's or a hub's to give.
    if (configured || name === snapshot.config.name || familyOf(name) !== 'aint') return configured;
    const claimed = await this.claimed.keyOf(name);
    const key = claimed ?? (await this.hub.keyOf(snapshot, name));
    // One key has one name, and the earlier source keeps it.
    if (key === undefined || snapshot.keys.byKey.has(key)) return undefined;
    return claimed || !(await this.claimed.holderOf(key)) ? key : undefined;
  }

  /** Whether neither this name nor this key is anyone's, or revoked. */
  async isUnused(snapshot: Snapshot, { name, key }: Signer): Promise<boolean> {
    const { config } = snapshot;
    if (name === config.name || config.also_serves.includes(name) || (await this.revocations.isRevoked({ name })))
      return false;
    return !(await this.isBarredKey(snapshot, key)) && (await this.keyOf(snapshot, name)) === undefined;
  }

  /** Whether a key is the config's, or revoked, and so cannot become a claim's. */
  async isBarredKey(snapshot: Snapshot, key: PublicKey): Promise<boolean> {
    return snapshot.keys.byKey.has(key) || (await this.revocations.isRevoked({ key }));
  }
}
