import { statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../core/input-error.js';

/** State that is gone or older than it was, as something that is left shows. */
export interface Loss {
  /** With `backup`, every part may be older. */
  part: 'store' | 'proofs' | 'receipts' | 'key' | 'backup';
  /** What is wrong and what shows it, as a clause for the operator. */
  cause: string;
}

/** Several signs may show one loss. The first is kept. */
export function onePerPart(losses: readonly Loss[]): Loss[] {
  return losses.filter((loss) => losses.find(({ part }) => part === loss.part) === loss);
}

export class StateLossError extends InputError {
  readonly code = 'STATE_LOSS';

  constructor(readonly losses: readonly Loss[]) {
    super(
      `state was lost, or is an older copy: ${losses.map(({ cause }) => cause).join('; ')}. ` +
        'Going on could admit a revoked key or a used proof, or reuse the ids of receipts. ' +
        'Put the newest state back, or run: cortexgate accept-loss',
    );
  }
}

/** The sizes, by name, that files which only grow had when they were synced. */
export type FileSizes = Record<string, number>;

/** The names of the files that are gone, or are shorter than they were. */
export function shrunkFiles(folder: string, sizes: FileSizes): string[] {
  return Object.entries(sizes)
    .filter(([name, bytes]) => (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? -1) < bytes)
    .map(([name]) => name);
}
