import type { Snapshot } from '../config/snapshot.js';
import { attesterIn, isVouched, isVouchedBy, listedEntry, mayVouchFor } from '../config/vouched-names.js';
import { familyOf, type Name } from '../core/names.js';
import { isVoucher, type KeyHolder, type PublicKey, type Signer } from '../proof/keys.js';
import type { ResolvedKey } from '../proof/prove.js';
import type { ClaimedNames } from './claims/claimed-names.js';
import type { Hub } from './hub.js';
import { IdentityDocuments } from './identity-documents.js';
import type { Revocations } from './revocations.js';

/** Maps names to keys, or to those who vouch for them. Roles come only from the config. */
export class Directory {
  private readonly documents = new IdentityDocuments();

  constructor(
    private readonly revocations: Revocations,
    private readonly claimed: ClaimedNames,
    private readonly hub: Hub,
  ) {}

  /** Returns nothing for an unknown or a revoked name. The caller must not reveal which of the two it is. */
  async lookUp(snapshot: Snapshot, name: Name): Promise<KeyHolder | undefined> {
    const key = await this.keyOf(snapshot, name);
    return key === undefined || (await this.revocations.isRevoked({ name, key })) ? undefined : { name, key };
  }

  /** Like `lookUp`, for a request with an identity document. Throws `bad_proof` if that is malformed or out of date. */
  async lookUpByDocument(snapshot: Snapshot, name: Name, header: string): Promise<ResolvedKey | undefined> {
    const { subject, attester } = this.documents.verify(snapshot, header) ?? {};
    if (subject?.name !== name || !attester) return undefined;
    if ((await this.revocations.isRevoked(subject)) || (await this.revocations.isRevoked(attester))) return undefined;
    // A caller sends its document to every gateway, including one that lists its key and so has no need of it.
    const holder = snapshot.keys.byKey.get(subject.key);
    if (holder) return snapshot.keys.byName.get(name) === subject.key ? { signer: subject } : undefined;
    if (!mayVouchFor(snapshot, attester.name, name) || (await this.claimed.holderOf(subject.key))) return undefined;
    return { signer: { name, key: `attester:${attester.name}` }, key: subject.key };
  }

  /** Whether the signer's key or voucher is still in force: not revoked, rotated or removed. */
  async isValid(snapshot: Snapshot, { name, key }: Signer): Promise<boolean> {
    if (!isVoucher(key)) return (await this.lookUp(snapshot, name))?.key === key;
    if (!isVouchedBy(snapshot, key, name) || (await this.revocations.isRevoked({ name }))) return false;
    const attester = attesterIn(key);
    return !attester || (await this.lookUp(snapshot, attester)) !== undefined;
  }

  /** Whether the name has a key or someone to vouch for it, revoked or not. */
  async isOnRecord(snapshot: Snapshot, name: Name): Promise<boolean> {
    return isVouched(snapshot, name) || (await this.keyOf(snapshot, name)) !== undefined;
  }

  /** Whether a caller could prove the name now. */
  async isActive(snapshot: Snapshot, name: Name): Promise<boolean> {
    if (isVouched(snapshot, name)) return !(await this.revocations.isRevoked({ name }));
    return (await this.lookUp(snapshot, name)) !== undefined;
  }

  async isValidOperator(snapshot: Snapshot, signer: Signer): Promise<boolean> {
    return snapshot.config.operators.has(signer.name) && (await this.isValid(snapshot, signer));
  }

  /** The key on record, revoked or not: the config's, then a claim's, then the hub's. */
  async keyOf(snapshot: Snapshot, name: Name): Promise<PublicKey | undefined> {
    const configured = snapshot.keys.byName.get(name);
    // The gateway's own agent may accept proposals and ask about anyone, so only the config can set its key.
    if (configured || name === snapshot.config.name || familyOf(name) !== 'aint') return configured;
    if (snapshot.config.actors.has(name) || isVouched(snapshot, name)) return undefined;
    const claimed = await this.claimed.keyOf(name);
    const key = claimed ?? (await this.hub.keyOf(snapshot, name));
    // One key has one name, and the earlier source keeps it.
    if (key === undefined || snapshot.keys.byKey.has(key)) return undefined;
    return claimed || !(await this.claimed.holderOf(key)) ? key : undefined;
  }

  /** Whether both the name and the key are unassigned and not revoked. */
  async isUnused(snapshot: Snapshot, { name, key }: KeyHolder): Promise<boolean> {
    const { config } = snapshot;
    if (listedEntry(snapshot, name) ?? isVouched(snapshot, name)) return false;
    if (name === config.name || config.also_serves.includes(name) || (await this.revocations.isRevoked({ name })))
      return false;
    return !(await this.isReservedKey(snapshot, key)) && (await this.keyOf(snapshot, name)) === undefined;
  }

  /** A key that is in the config, or revoked, cannot be claimed. */
  async isReservedKey(snapshot: Snapshot, key: PublicKey): Promise<boolean> {
    return snapshot.keys.byKey.has(key) || (await this.revocations.isRevoked({ key }));
  }
}
