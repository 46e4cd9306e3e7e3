import { familyDigit, familyOf, type Name } from '../core/names.js';
import { type Posture, postureOf } from '../core/posture.js';
import { type Facts, isLive, type Relation } from './facts.js';
import type { Intent } from './intent.js';

/** What a verified proof shows, apart from any evidence. */
export interface Caller {
  name: Name;
  /** The signature covers the whole request and names this gateway. */
  bound: boolean;
  /** The nonce is one that this gateway issued. */
  challenged: boolean;
  /** The proof is a bearer token. The caller has signed nothing, so it shows no consent. */
  bearer?: true;
  /** The gateway's own agent calls a service. The operator's route for that call is a relation that covers it. */
  callsService?: true;
}

export type AuditMode = 'sign-ahead' | 'durable';

const AUDIT_DIGITS = { 'sign-ahead': 5, durable: 7, none: 0 } as const;

function covers({ intents }: Relation, intent: Intent): boolean {
  return intent.servedBy !== 'admin' && (intents.includes(intent.action) || intents.includes('*'));
}

function coveringRelations({ callsService }: Caller, facts: Facts, intent: Intent): Relation[] {
  const intents = [intent.action];
  if (intent.servedBy === 'admin') return facts.operator ? [{ intents, consent: 4 }] : [];
  const granted = facts.grants
    .filter((grant) => grant.action === intent.action && grant.needs.includes('relation'))
    .map(({ expiresAt }): Relation => ({ intents, consent: 4, expiresAt }));
  const ofRoute: Relation[] = callsService ? [{ intents, consent: 4 }] : [];
  return [...facts.relations.filter((relation) => covers(relation, intent)), ...granted, ...ofRoute];
}

function consentOfProof({ bearer, challenged }: Caller): number {
  if (bearer) return 0;
  return challenged ? 2 : 1;
}

/** Each digit is the highest whose evidence is in `facts`. Without an intent, no relation covers the request. */
export function derivePosture(
  caller: Caller,
  intent: Intent | undefined,
  facts: Facts,
  audit: AuditMode | 'none',
  now: number,
): Posture {
  const live = (evidence: { expiresAt?: number }): boolean => isLive(evidence, now);
  const coveringOrExpired = intent ? coveringRelations(caller, facts, intent) : [];
  const covering = coveringOrExpired.filter(live);
  const counted = covering.length > 0 ? covering : facts.relations.filter(live);

  const routeDigit = (): number => {
    if (covering.length > 0) return caller.bound ? 9 : 8;
    if (coveringOrExpired.length > 0) return 6;
    if (counted.length > 0) return 3;
    return facts.relations.length > 0 ? 6 : 1;
  };

  return postureOf({
    R: familyDigit(familyOf(caller.name)),
    C: Math.max(consentOfProof(caller), facts.channels.some(live) ? 3 : 0, ...counted.map(({ consent }) => consent)),
    T: Math.max(0, ...facts.lanes.filter(live).map(({ lane }) => lane)),
    A: AUDIT_DIGITS[audit],
    M: routeDigit(),
  });
}
