import { z } from 'zod';
import { connectUnsigned } from './connect.js';
import { type RemoteOptions, VARIABLES } from './options.js';

const TIMEOUT_MILLISECONDS = 5000;
const readinessSchema = z.object({ warnings: z.array(z.string()).optional() });

/**
 * What a sidecar says is wrong with its pod. Only the admin port tells, since a caller must not learn of a way round the
 * gateway. Where that port is unknown or out of reach, there is nothing to show.
 */
export async function podWarnings(options: RemoteOptions): Promise<string[] | undefined> {
  const isOtherGateway = Boolean(options.url ?? process.env[VARIABLES.caller.url]);
  if (isOtherGateway && !process.env[VARIABLES.operator.url]) return undefined;
  try {
    const admin = connectUnsigned({ ...options, url: undefined }, 'operator');
    const response = await admin.fetch('/readyz', { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    return readinessSchema.parse(await response.json()).warnings;
  } catch {
    return undefined;
  }
}
