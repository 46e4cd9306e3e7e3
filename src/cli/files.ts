import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { causeOf, InputError } from '../core/input-error.js';
import { parseJson } from '../core/text.js';
import { type KeyPair, writeKeyFile } from '../proof/key-file.js';
import { isPlainObject } from '../protocols/json-body.js';

export function makeFolderFor(file: string, mode?: number): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode });
  } catch (error) {
    throw new InputError(`cannot make the folder ${dirname(file)}: ${causeOf(error)}`);
  }
}

export function saveKey(file: string, pair: KeyPair): void {
  makeFolderFor(file, 0o700);
  writeKeyFile(file, pair);
}

/** Reads a file, or standard input for `-`. */
export async function readInput(file: string): Promise<Buffer> {
  try {
    return file === '-' ? await buffer(process.stdin) : readFileSync(file);
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${causeOf(error)}`);
  }
}

/** Throws `message` on failure, because the parser's own message quotes the text, which may be a private key. */
export function parseJsonObject(text: string, message: string): Record<string, unknown> {
  const value = parseJson(text);
  if (!isPlainObject(value)) throw new InputError(message);
  return value;
}

export async function readJsonObject(file: string): Promise<Record<string, unknown>> {
  return parseJsonObject(new TextDecoder().decode(await readInput(file)), `${file} does not hold a JSON object`);
}

/** Overwrites only with `replace`, so that a mistyped path cannot destroy a key file. */
export function writeJson(file: string, value: object, { replace = false } = {}): void {
  try {
    writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`, { flag: replace ? 'w' : 'wx' });
  } catch (error) {
    throw new InputError(`cannot write ${file}: ${causeOf(error)}`);
  }
}
