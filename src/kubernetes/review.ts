import { z } from 'zod';
import { InputError } from '../core/input-error.js';
import { type Defaults, INJECT_LABEL } from './annotations.js';
import { podPatch } from './pod-patch.js';
import type { Edit } from './pod.js';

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
  };
};

/** No path segment of an edit contains a character that a JSON Pointer must escape. */
function jsonPatch(edits: readonly Edit[]): string {
  const steps = edits.map((edit) => ({ ...edit, path: `/${edit.path.join('/')}` }));
  return Buffer.from(JSON.stringify(steps)).toString('base64');
}

export function respondToReview({ uid, kind, operation, object }: ReviewRequest, defaults: Defaults): Review {
  try {
    const edits = kind.kind === 'Pod' ? podPatch(object, defaults) : [];
    if (edits.length === 0) return { ...ENVELOPE, response: { uid, allowed: true } };
    if (operation !== 'CREATE')
      throw new InputError(`the pod exists already, so ${INJECT_LABEL} cannot give it one: create it anew`);
    return { ...ENVELOPE, response: { uid, allowed: true, patchType: 'JSONPatch', patch: jsonPatch(edits) } };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const status = { code: 400, message: `cannot inject a gateway: ${error.message}` };
    return { ...ENVELOPE, response: { uid, allowed: false, status } };
  }
}
