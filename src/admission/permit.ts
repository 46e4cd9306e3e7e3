import type { Snapshot } from '../config/snapshot.js';
import type { Posture } from '../core/posture.js';
import type { Decision, Question } from '../policy/verdict.js';
import type { Signer } from '../proof/keys.js';

interface Terms {
  snapshot: Snapshot;
  /** Absent on an open route, for a caller without a proof. */
  actor: Signer | undefined;
  /** What was decided, so that it can be asked again for as long as an answer streams. */
  question: Question | undefined;
  /** For a request that was classified, and refused before any question was put. */
  action?: string;
  posture: Posture;
  receipt: string | undefined;
  /** Set in shadow mode: what enforcement would have decided. */
  shadow?: Decision;
  method: string;
  target: string;
  /** Alternating names and values: exactly what the agent gets. */
  headers: readonly string[];
  /** Absent on a streamed route. */
  body: Buffer | undefined;
}

declare const admitted: unique symbol;

/** Leave to send one request to the agent: its proof is spent and its receipt written. Nothing is forwarded without one. */
export type Permit = Readonly<Terms> & { readonly [admitted]: true };

/** For this folder alone; the linter refuses its import elsewhere. */
export function issuePermit(terms: Terms): Permit {
  const { actor, question, action = question?.intent.action, posture, receipt, shadow } = terms;
  const headers = [...terms.headers, 'cortex-posture', posture];
  if (action) headers.push('cortex-action', action);
  if (shadow) headers.push('cortex-mode', 'shadow', 'cortex-decision', shadow);
  if (actor) headers.push('cortex-actor', actor.name);
  if (actor && receipt) headers.push('cortex-receipt', receipt);
  terms.headers = headers;
  return terms as Permit;
}
