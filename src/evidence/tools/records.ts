import type { Collection } from '../../store/records.js';

/** One tool of a route. It is withheld while it has a `change`. */
export interface Pin {
  name: string;
  /** The hash of the definition that is fixed. A tool that appeared later has none until it is accepted. */
  hash?: string;
  /** The other definition that the server last listed, and when it first did. */
  change?: { hash: string; at: number };
}

/** How far the first list has been read: the number of its pages that are fixed, and which page each cursor leads to. */
export interface FirstList {
  pages: number;
  cursors: [hash: string, page: number][];
}

export interface RoutePins {
  route: string;
  /** Absent once the first list has been read whole. */
  firstList?: FirstList;
  tools: Pin[];
}

/** They count as evidence, so that they can be cached by the store's revision. */
export const PINS: Collection<RoutePins> = {
  kind: 'tool_pins',
  id: ({ route }) => route,
  subject: ({ route }) => route,
  isEvidence: () => true,
};

/** A tool's definition as canonical JSON. Its hash covers the route, so no two pins share one. */
export interface Definition {
  hash: string;
  text: string;
}

export const DEFINITIONS: Collection<Definition> = {
  kind: 'tool_definition',
  id: ({ hash }) => hash,
  subject: () => '',
};

const NEW_TOOL_MILLISECONDS = 30 * 86_400_000;

/** A new tool that nobody accepts leaves the operators' list. It stays denied, and returns if it is listed again. */
export function hasLapsed({ hash, change }: Pin, now: number): boolean {
  return hash === undefined && change !== undefined && now - change.at > NEW_TOOL_MILLISECONDS;
}
