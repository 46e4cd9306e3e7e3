import { z } from 'zod';
import { parseName } from '../../core/names.js';
import type { MeshRevocation } from './protocol.js';

/** The labels of the chart's ConfigMap of revocations. */
export const REVOCATION_LABELS = 'app.kubernetes.io/name=cortexgate-injector,app.kubernetes.io/component=revocations';

/** Each key of `data` is a revoked name, and its value is the reason. */
export const revocationMapSchema = z.object({
  metadata: z.object({ name: z.string() }),
  data: z.record(z.string(), z.string()).default({}),
});

const MAX_REASON_LENGTH = 500;

/** A key that is no name revokes nobody, so it is skipped and the rest stay in force. */
export function revocationsIn({ data }: z.output<typeof revocationMapSchema>): MeshRevocation[] {
  return Object.entries(data).flatMap(([key, reason]) => {
    const name = parseName(key);
    return name ? { name, reason: reason.slice(0, MAX_REASON_LENGTH) } : [];
  });
}
