import { servesRecipient, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import { digitsOf } from '../core/posture.js';
import { isGuardedClass } from '../policy/autonomy.js';
import type { Intent } from '../policy/intent.js';
import type { Verdict } from '../policy/verdict.js';
import { acceptsBoundProofs } from '../proof/registry.js';
import { BUILT_IN_ROUTES } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import { assess } from './admit.js';
import type { Evaluator } from './evaluator.js';
import { wrongRecipient } from './refusals.js';
import { offlineRequest } from './request.js';
import type { RequestSource } from './source.js';

interface Subject {
  /** Absent for a caller without a proof. */
  actor: Name | undefined;
  intent: Intent;
  recipient: Name;
}

/** A hypothetical request for the action, with a fresh signature that is bound only where the action needs that. */
function adviceSource(snapshot: Snapshot, { actor, intent, recipient }: Subject, evaluator: Evaluator): RequestSource {
  const routes = [...BUILT_IN_ROUTES, ...snapshot.routes.routes].filter(({ actions }) =>
    actions.includes(intent.action),
  );
  const onAllRoutes = (test: (route: Route) => boolean): boolean => routes.length > 0 && routes.every(test);
  const onlyReads = ({ methods }: Route): boolean => methods?.every((method) => method === 'GET') ?? false;
  const needsBinding = intent.requireBound || digitsOf(intent.floor).M === 9 || isGuardedClass(intent.class ?? '');
  const takesBoundProofs = intent.servedBy === 'admin' || acceptsBoundProofs(snapshot.config.proofs);
  const bound = needsBinding && takesBoundProofs && !onAllRoutes(({ stream }) => stream === true);
  const holdable = !onAllRoutes((route) => (onlyReads(route) && !route.waits) || route.stream === true);
  const gatewayRead = intent.servedBy === 'gateway' && onAllRoutes(onlyReads);
  return {
    authenticate: () => actor && { name: actor, bound, challenged: false },
    isOpen: () => true,
    classify: () => ({ actions: [{ intent, holdable, gatewayRead }], call: {}, values: 'any', recipient }),
    evaluator,
  };
}

/** What enforcement would decide now. It spends nothing, so it takes no account of rate limits or Airlock attestations. */
export async function advise(evaluator: Evaluator, snapshot: Snapshot, subject: Subject): Promise<Verdict> {
  const request = offlineRequest(snapshot, { method: 'GET', target: '/' });
  const assessment = await assess(request, adviceSource(snapshot, subject, evaluator));
  if (!assessment.evaluation) throw assessment.refusal;
  const { verdict } = assessment.evaluation;
  if (servesRecipient(snapshot, subject.recipient)) return verdict;
  return { ...verdict, decision: 'reject', gaps: [], needs: [], reason: wrongRecipient(subject.recipient).reason };
}
