import { servesRecipient, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import { digitsOf } from '../core/posture.js';
import { isGuardedClass } from '../policy/autonomy.js';
import type { Intent } from '../policy/intent.js';
import type { Question, Verdict } from '../policy/verdict.js';
import { BUILT_IN_ROUTES } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import { wrongRecipient } from './classify.js';
import type { Judge } from './judge.js';

/** The question that a request for this action would pose, signed afresh, and bound only where the action needs that. */
export function likelyQuestion(snapshot: Snapshot, actor: Name | undefined, intent: Intent, recipient: Name): Question {
  const routes = [...BUILT_IN_ROUTES, ...snapshot.routes.routes].filter(({ actions }) =>
    actions.includes(intent.action),
  );
  const onAllRoutes = (holds: (route: Route) => boolean): boolean => routes.length > 0 && routes.every(holds);
  const onlyReads = ({ methods }: Route): boolean => methods?.every((method) => method === 'GET') ?? false;
  const needsBinding = intent.requireBound || digitsOf(intent.floor).M === 9 || isGuardedClass(intent.class ?? '');
  const takesBoundProofs = intent.servedBy === 'admin' || snapshot.config.proofs.includes('rfc9421');
  const bound = needsBinding && takesBoundProofs && !onAllRoutes(({ stream }) => stream === true);
  return {
    caller: actor && { name: actor, bound, challenged: false },
    intent,
    recipient,
    holdable: !onAllRoutes((route) => onlyReads(route) || route.stream === true),
    ownRead: intent.servedBy === 'gateway' && onAllRoutes(onlyReads),
  };
}

/** What enforcement would decide now, from the same judge. It spends nothing, so it knows no rate limit and no Airlock attestation. */
export async function advise(
  judge: Judge,
  snapshot: Snapshot,
  actor: Name | undefined,
  intent: Intent,
  recipient: Name,
): Promise<Verdict> {
  const { verdict } = await judge.afresh(snapshot, likelyQuestion(snapshot, actor, intent, recipient));
  if (servesRecipient(snapshot, recipient)) return verdict;
  return { ...verdict, decision: 'reject', gaps: [], needs: [], reason: wrongRecipient(recipient).reason };
}
