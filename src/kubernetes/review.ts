import { z } from 'zod';
import { InputError } from '../core/input-error.js';
import { type Defaults, INJECT_LABEL } from './annotations.js';
import { type Edit, listAt } from './pod.js';
import { replicaProblem, templatesIn, warningsFor } from './workload.js';

const ENVELOPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

export const reviewSchema = z.object({
  apiVersion: z.literal(ENVELOPE.apiVersion),
  kind: z.literal(ENVELOPE.kind),
  request: z.object({
    uid: z.string(),
    kind: z.object({ kind: z.string() }),
    operation: z.string(),
    namespace: z.string().optional(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

type ReviewRequest = z.output<typeof reviewSchema>['request'];

export type Review = typeof ENVELOPE & {
  response: {
    uid: string;
    allowed: boolean;
    status?: { code: number; message: string };
    patchType?: 'JSONPatch';
    patch?: string;
    warnings?: string[];
  };
};

/** No path segment of an edit contains a character that a JSON Pointer must escape. */
function jsonPatch(edits: readonly Edit[]): string {
  const steps = edits.map((edit) => ({ ...edit, path: `/${edit.path.join('/')}` }));
  return Buffer.from(JSON.stringify(steps)).toString('base64');
}

type Verdict = Omit<Review['response'], 'uid'>;

function refusal(reason: string): Verdict {
  return { allowed: false, status: { code: 400, message: `cannot inject a gateway: ${reason}` } };
}

function reviewPod({ object, operation, namespace }: ReviewRequest, defaults: Defaults): Verdict {
  const [template] = templatesIn(object, defaults, namespace);
  const edits = template?.injection?.edits ?? [];
  if (!template || edits.length === 0) return { allowed: true };
  if (operation !== 'CREATE')
    return refusal(`the pod exists already, so ${INJECT_LABEL} cannot give it one: create it anew`);
  return { allowed: true, patchType: 'JSONPatch', patch: jsonPatch(edits), warnings: warningsFor(object, template) };
}

/**
 * A controller makes a workload's pods, so `kubectl apply` never sees what is said about those. A workload that had its
 * problem before can still be changed, and one that a controller makes from an accepted object is never refused.
 */
function reviewWorkload({ object, oldObject, namespace }: ReviewRequest, defaults: Defaults): Verdict {
  const templates = templatesIn(object, defaults, namespace);
  const warnings = templates.flatMap((template) => warningsFor(object, template));
  const isOwned = listAt(object, ['metadata', 'ownerReferences']).length > 0;
  for (const template of templates) {
    const problem = replicaProblem(object, template);
    if (problem && !isOwned && !replicaProblem(oldObject, template)) return refusal(problem);
    if (problem) warnings.push(problem);
  }
  return { allowed: true, warnings };
}

export function respondToReview(request: ReviewRequest, defaults: Defaults): Review {
  const isPod = request.kind.kind === 'Pod';
  let verdict: Verdict;
  try {
    verdict = (isPod ? reviewPod : reviewWorkload)(request, defaults);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    verdict = isPod
      ? refusal(error.message)
      : { allowed: true, warnings: [`cannot inject a gateway into its pods: ${error.message}`] };
  }
  return { ...ENVELOPE, response: { uid: request.uid, ...verdict } };
}
