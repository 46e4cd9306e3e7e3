import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { causeOf, InputError } from '../core/input-error.js';

export function makeFolderFor(file: string, mode?: number): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode });
  } catch (error) {
    throw new InputError(`cannot make the folder ${dirname(file)}: ${causeOf(error)}`);
  }
}

/** A file's bytes; `-` is standard input. */
export async function readInput(file: string): Promise<Buffer> {
  try {
    return file === '-' ? await buffer(process.stdin) : readFileSync(file);
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${causeOf(error)}`);
  }
}
