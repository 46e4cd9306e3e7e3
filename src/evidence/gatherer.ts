import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Store } from '../store/store.js';
import type { Directory } from './directory.js';
import type { StoredEvidence } from './kind.js';
import { EVIDENCE_KINDS } from './kinds.js';

/** Reads the stored evidence that stands. */
export class Gatherer {
  /** Every name that has, or has had, stored evidence. Most actors have none, and so cost no look-up. */
  private readonly subjects = new Set<string>();
  private subjectsRevision = 0;

  constructor(
    private readonly store: Store,
    private readonly directory: Directory,
  ) {}

  async gather(snapshot: Snapshot, actor: Name, recipient: Name): Promise<StoredEvidence> {
    await this.learnSubjects();
    const evidence: StoredEvidence = {};
    if (!this.subjects.has(actor)) return evidence;
    const recordsOf = await this.store.evidenceAbout(actor);
    for (const kind of EVIDENCE_KINDS) {
      for (const record of recordsOf(kind.collection)) {
        if (await kind.stands(record, { snapshot, directory: this.directory }))
          kind.contribute(record, evidence, { recipient, snapshot });
      }
    }
    return evidence;
  }

  private async learnSubjects(): Promise<void> {
    const revision = this.store.revision();
    if (revision <= this.subjectsRevision) return;
    for (const subject of await this.store.subjectsSince(this.subjectsRevision)) this.subjects.add(subject);
    this.subjectsRevision = Math.max(this.subjectsRevision, revision);
  }
}
