import { z } from 'zod';
import { sha256Hex } from '../../core/hash.js';
import { Refusal } from '../../core/refusal.js';

/** A change may name the `version` of the view that it was decided on. */
export const versionField = { version: z.string().max(64).optional() };

/** A digest of stored records, which differs once any of them does. */
export function versionOf(...records: unknown[]): string {
  return sha256Hex(JSON.stringify(records)).slice(0, 16);
}

/** Call it in the transaction that makes the change. */
export async function requireUnchanged(
  seen: string | undefined,
  current: () => Promise<string>,
  what: string,
): Promise<void> {
  if (seen === undefined || seen === (await current())) return;
  throw new Refusal(
    'conflict',
    `Nothing was changed, because someone has just changed ${what}. Look again, then decide.`,
  );
}
