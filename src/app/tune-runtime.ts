import { setFlagsFromString } from 'node:v8';

/**
 * Requests wait together for one receipt, so a young-generation collection often finds a whole batch alive. V8 takes that
 * to mean that requests are long-lived, and from then on allocates them among old objects, which costs up to a third of
 * the throughput and 60 MB. Where a V8 has no such flag, it prints a line and carries on.
 */
export function tuneRuntime(): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
}
