import { ownerOf, type Snapshot } from '../config/snapshot.js';
import { andThen, type Eventually } from '../core/eventually.js';
import type { Name } from '../core/names.js';
import type { Store } from '../store/store.js';
import type { Directory } from './directory.js';
import { HubUnavailable } from './hub.js';
import type { StoredEvidence } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';
import type { Subjects } from './subjects.js';

/** What a hub's actor signed does not count while the hub is down. The subject's other evidence still does. */
function falseWithoutHub(error: unknown): false {
  if (error instanceof HubUnavailable) return false;
  throw error;
}

/** Reads the stored evidence that stands. */
export class EvidenceLoader {
  constructor(
    private readonly store: Store,
    private readonly subjects: Subjects,
    private readonly directory: Directory,
  ) {}

  gather(snapshot: Snapshot, actor: Name, recipient: Name): Eventually<StoredEvidence> {
    const owner = ownerOf(snapshot, actor);
    return andThen(this.about(snapshot, actor, undefined, recipient), (evidence) =>
      owner ? andThen(this.gatherOwner(snapshot, owner), (owners) => Object.assign(evidence, owners)) : evidence,
    );
  }

  gatherOwner(snapshot: Snapshot, owner: Name): Eventually<StoredEvidence> {
    return this.about(snapshot, owner, 'owner', snapshot.config.name);
  }

  private about(
    snapshot: Snapshot,
    subject: Name,
    role: 'owner' | undefined,
    recipient: Name,
  ): Eventually<StoredEvidence> {
    return andThen(this.subjects.has(subject), (has) => (has ? this.read(snapshot, subject, role, recipient) : {}));
  }

  private async read(
    snapshot: Snapshot,
    subject: Name,
    role: 'owner' | undefined,
    recipient: Name,
  ): Promise<StoredEvidence> {
    const evidence: StoredEvidence = {};
    const recordsOf = await this.store.evidenceAbout(subject);
    for (const kind of EVIDENCE_KINDS.filter(({ about }) => about === role)) {
      for (const record of recordsOf(kind.collection)) {
        const stands = await kind.stands(record, { snapshot, directory: this.directory }).catch(falseWithoutHub);
        if (stands) kind.contribute?.(record, evidence, { recipient });
      }
    }
    return evidence;
  }
}
