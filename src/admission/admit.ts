import { asRefusal, type Refusal } from '../core/refusal.js';
import type { Committer } from '../receipts/committer.js';
import { decisionHeaders } from './agent-headers.js';
import type { Permit, PermitFields } from './permit.js';
import { type Assessment, type RequestSoFar, postureOfRequest, type ReceivedRequest } from './request.js';
import { isWaived, refusedRequest } from './shadow.js';
import type { HoldOrRefusal, RequestSource } from './source.js';
import { authenticate } from './stages/authenticate.js';
import { checkClassification, classify } from './stages/classify.js';
import { commit } from './stages/commit.js';
import { evaluateRequest } from './stages/evaluate.js';

/** In shadow mode, a permit may come with the refusal that it overrides. */
export type Outcome = { readonly request: RequestSoFar } & (
  { readonly type: 'permit'; readonly permit: Permit; readonly waived?: Refusal } | HoldOrRefusal
);

/** Runs the stages that change nothing, in the order of refusals. It never throws: any error is a refusal. */
export async function assess(received: ReceivedRequest, source: RequestSource): Promise<Assessment> {
  let known: RequestSoFar = received;
  try {
    const proven = (known = await authenticate(received, source));
    const classified = (known = classify(proven, source));
    checkClassification(classified);
    return await evaluateRequest(classified, source.evaluator);
  } catch (error) {
    return refusedRequest(known, asRefusal(error), source);
  }
}

/** Takes a request to its outcome, and stores that with its receipt. `onAssessed` is told when the verdict is known. */
export async function admit(
  received: ReceivedRequest,
  source: RequestSource,
  committer: Committer,
  onAssessed?: () => void,
): Promise<Outcome> {
  const assessment = await assess(received, source);
  onAssessed?.();
  const result = await commit(assessment, source, committer);
  switch (result.type) {
    case 'retry':
      return admit(received, { ...source, authenticate: () => result.identity, preconditions: undefined }, committer);
    case 'admitted':
      return { type: 'permit', request: assessment, permit: issuePermit(assessment, source, result.receipt) };
    case 'hold':
      return result;
    case 'refusal': {
      const { request, refusal, receipt } = result;
      if (!isWaived(request, refusal)) return result;
      return {
        type: 'permit',
        request,
        waived: refusal,
        permit: issuePermit({ ...request, refusal }, source, receipt),
      };
    }
  }
}

function issuePermit(request: RequestSoFar, source: RequestSource, receipt?: string): Permit {
  const { snapshot, http, shadowed, refusal, evaluation, destination } = request;
  const posture = postureOfRequest(request);
  const shadow = shadowed ? (refusal ? 'reject' : evaluation?.verdict.decision) : undefined;
  const headers = [
    ...(source.forwardedHeaders?.(request) ?? []),
    ...decisionHeaders(request, posture, shadow, receipt),
  ];
  const target = destination?.target ?? http.target;
  const { method, body } = http;
  const fields: PermitFields = {
    request,
    snapshot,
    posture,
    receipt,
    shadow,
    method,
    target,
    headers,
    body: body?.bytes,
  };
  return fields as Permit;
}
