import type { Eventually } from '../core/eventually.js';
import type { Name } from '../core/names.js';
import type { Store } from '../store/store.js';

/** Every name that has, or has had, stored evidence. Most names have none, and so cost no look-up. */
export class Subjects {
  private readonly names = new Set<string>();
  private revision = 0;

  constructor(private readonly store: Store) {}

  has(name: Name): Eventually<boolean> {
    const revision = this.store.revision();
    return revision > this.revision ? this.catchUp(revision).then(() => this.names.has(name)) : this.names.has(name);
  }

  private async catchUp(revision: number): Promise<void> {
    for (const subject of await this.store.subjectsSince(this.revision)) this.names.add(subject);
    this.revision = Math.max(this.revision, revision);
  }
}
