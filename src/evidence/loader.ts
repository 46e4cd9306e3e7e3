import { ownerOf, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { EvidenceReader } from '../store/records.js';
import type { Directory } from './directory.js';
import { HubUnavailable } from './hub.js';
import type { StoredEvidence } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';
import type { SubjectIndex } from './subjects.js';

/** While the hub is down, a record whose signer's key comes from it does not count. Other records still do. */
function falseWithoutHub(error: unknown): false {
  if (error instanceof HubUnavailable) return false;
  throw error;
}

/** Loads the stored evidence that is still valid. */
export class EvidenceLoader {
  constructor(
    private readonly store: EvidenceReader,
    private readonly subjects: SubjectIndex,
    private readonly directory: Directory,
  ) {}

  /** The evidence about an actor for one recipient, and its owner's settings. */
  async load(snapshot: Snapshot, actor: Name, recipient: Name): Promise<StoredEvidence> {
    const owner = ownerOf(snapshot, actor);
    const evidence = await this.read(snapshot, actor, undefined, recipient);
    return owner ? { ...evidence, ...(await this.loadOwner(snapshot, owner)) } : evidence;
  }

  loadOwner(snapshot: Snapshot, owner: Name): Promise<StoredEvidence> {
    return this.read(snapshot, owner, 'owner', snapshot.config.name);
  }

  private async read(
    snapshot: Snapshot,
    subject: Name,
    role: 'owner' | undefined,
    recipient: Name,
  ): Promise<StoredEvidence> {
    const evidence: StoredEvidence = {};
    if (!(await this.subjects.has(subject))) return evidence;
    const recordsOf = await this.store.evidenceAbout(subject);
    for (const kind of EVIDENCE_KINDS.filter(({ about }) => about === role)) {
      for (const record of recordsOf(kind.collection)) {
        const valid = await kind.isValid(record, { snapshot, directory: this.directory }).catch(falseWithoutHub);
        if (valid) kind.contribute?.(record, evidence, recipient);
      }
    }
    return evidence;
  }
}
