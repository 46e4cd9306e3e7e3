import type { Name } from '../core/names.js';
import type { EvidenceReader } from '../store/records.js';

/** Every name that has or had stored evidence. Most names have none, and this saves their look-up in the store. */
export class SubjectIndex {
  private readonly names = new Set<string>();
  private revision = 0;

  constructor(private readonly store: EvidenceReader) {}

  async has(name: Name): Promise<boolean> {
    const revision = this.store.revision();
    if (revision > this.revision) {
      for (const subject of await this.store.subjectsSince(this.revision)) this.names.add(subject);
      this.revision = Math.max(this.revision, revision);
    }
    return this.names.has(name);
  }
}
