import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { causeOf, InputError } from '../core/input-error.js';
import { replaceFile } from './append-file.js';

/** The value of `acceptedAt` while the database is not expected to have this replica's receipts yet. */
export const JOINING = -1;

const SEEN = z.object({
  /** The receipt chain that this replica writes. It is null once a loss has ended that chain, until the next start. */
  chain: z.string().nullish(),
  revision: z.number().default(0),
  /** When a loss was last accepted, as the database had it when it last agreed with this replica. */
  acceptedAt: z.number().default(0),
});

/** What a replica has seen in the shared store. The store may be ahead of this, and never behind. */
export type SeenInStore = z.infer<typeof SEEN>;

/** The file that marks a state folder as a replica's. Version 0.1.0 left it empty. */
export function sharedStoreFile(stateFolder: string): string {
  return join(stateFolder, 'uses-shared-store');
}

export function readSeenInStore(stateFolder: string): SeenInStore | undefined {
  const file = sharedStoreFile(stateFolder);
  if (!existsSync(file)) return undefined;
  try {
    return SEEN.parse(JSON.parse(readFileSync(file, 'utf8') || '{}'));
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${error instanceof z.ZodError ? 'it is damaged' : causeOf(error)}`);
  }
}

export function writeSeenInStore(stateFolder: string, seen: SeenInStore): Promise<void> {
  return replaceFile(sharedStoreFile(stateFolder), JSON.stringify(seen));
}
