import type { Name } from '../core/names.js';

/**
 * A kind of small JSON record: relations, channels, revocations and so on. The module that owns a kind defines it.
 * `kind` and the shape of `T` are part of the stored format: add optional fields, and change nothing else.
 */
export interface Collection<T> {
  kind: string;
  id(record: T): string;
  /** The name that the record is about. */
  subject(record: T): string;
  /** Whether a decision may read this record. Writing or removing one that it may read raises the store's revision. */
  isEvidence?(record: T): boolean;
  /** When the record may be deleted. Readers must still check its own expiry. */
  discardAt?(record: T): number | undefined;
}

/** Results come in the order of their ids. */
export interface Page {
  after?: string;
  limit?: number;
}

export type RecordFilter = Page & { subject?: string };

export interface RecordReader {
  get<T>(collection: Collection<T>, id: string): Promise<T | undefined>;
  list<T>(collection: Collection<T>, filter?: RecordFilter): Promise<T[]>;
  count(collection: Collection<never>, subject?: string): Promise<number>;
  /** Whether any record, hold or message is about this name. */
  mentions(name: Name): Promise<boolean>;
}

export interface EvidenceReader {
  /**
   * Rises with every change of evidence, so what was read at one revision can be cached until the next.
   * Throws when the store cannot know that it is up to date.
   */
  revision(): number;
  /** All evidence about one name, in one look-up. */
  evidenceAbout(subject: string): Promise<<T>(collection: Collection<T>) => T[]>;
  /** The names about which evidence was written after a revision. */
  subjectsSince(revision: number): Promise<string[]>;
}
