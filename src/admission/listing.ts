import { orRefusal, Refusal } from '../core/refusal.js';
import type { Call, Route } from '../protocols/route.js';
import { assess } from './admit.js';
import type { Evaluator } from './evaluator.js';
import { offlineRequest, type RequestSoFar } from './request.js';
import { classifyCall } from './routes.js';
import { isWaived } from './shadow.js';

/** The MCP call that uses a listed tool, prompt or resource. */
export interface ListedCall {
  method: string;
  params: object;
}

/** The route reads the call as it would a real one, so that it refuses the same names. No arguments are taken from it. */
function callOf({ snapshot, target, identity }: RequestSoFar, route: Route, listed: ListedCall): Call {
  const { operation, awaited } = route.read({
    method: 'POST',
    target,
    headers: new Map(),
    body: Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 0, ...listed })),
    parameters: {},
    actor: identity?.name,
    maxJsonDepth: snapshot.config.limits.json_depth,
  });
  return { operation, awaited };
}

/**
 * Whether the caller of `request` would be refused this call whatever its arguments. A call that would be held is not
 * refused. It spends and stores nothing, and throws if it cannot decide.
 */
export async function isAlwaysRefused(
  evaluator: Evaluator,
  request: RequestSoFar,
  route: Route,
  listed: ListedCall,
): Promise<boolean> {
  const call = orRefusal(() => callOf(request, route, listed));
  if (call instanceof Refusal) return true;
  // An Airlock attestation is for one body, so some arguments may have one. A budget that is used up will renew.
  const hypothetical = {
    ...offlineRequest(request.snapshot, { method: 'POST', target: request.http.target, service: request.service }),
    airlocked: true,
    charged: true,
  };
  const assessment = await assess(hypothetical, {
    authenticate: () => request.identity,
    isOpen: () => true,
    classify: (proven) => ({ ...classifyCall(proven, route, call), values: 'any' }),
    evaluator,
    canShadow: true,
  });
  const { refusal } = assessment;
  if (refusal?.code === 'unavailable') throw refusal;
  return refusal !== undefined && !isWaived(assessment, refusal);
}
