import type { Autonomy } from './autonomy.js';

/** Milliseconds since the epoch; absent for evidence that does not expire. */
interface Expiring {
  expiresAt?: number;
}

export interface Relation extends Expiring {
  /** Action names, or `*` for every action on the proxy port. */
  intents: readonly string[];
  /** The C digit that it earns: 4 from an operator, 5 from both ends. */
  consent: 4 | 5;
}

export interface OpenChannel extends Expiring {
  scope: readonly string[];
}

export interface Lane extends Expiring {
  lane: number;
}

/** Something that a person may supply in place of evidence. A lane or an Airlock attestation is never among them. */
export type Approvable = 'relation' | 'snaft' | 'approval';

/** An operator's approval of one action, with `for_seconds`. */
export interface Grant extends Expiring {
  action: string;
  needs: readonly Exclude<Approvable, 'approval'>[];
}

/** The checked evidence about one actor, for one recipient. Entries may have expired: `evaluate` checks their dates. */
export interface Facts {
  operator: boolean;
  relations: readonly Relation[];
  channels: readonly OpenChannel[];
  lanes: readonly Lane[];
  grants: readonly Grant[];
  autonomy: Autonomy;
}

export const NO_FACTS: Facts = {
  operator: false,
  relations: [],
  channels: [],
  lanes: [],
  grants: [],
  autonomy: { overrides: [] },
};

export function isLive({ expiresAt }: Expiring, now: number): boolean {
  return expiresAt === undefined || now < expiresAt;
}

/** The span of time around `now` in which no evidence expires, so that a verdict on these facts cannot change. */
export function unchangedPeriod(facts: Facts, now: number): { from: number; until: number } {
  const span = { from: -Infinity, until: Infinity };
  for (const { expiresAt } of [...facts.relations, ...facts.channels, ...facts.lanes, ...facts.grants]) {
    if (expiresAt === undefined) continue;
    if (now < expiresAt) span.until = Math.min(span.until, expiresAt);
    else span.from = Math.max(span.from, expiresAt);
  }
  return span;
}
