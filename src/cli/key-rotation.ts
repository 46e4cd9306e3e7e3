import { existsSync, renameSync } from 'node:fs';
import { causeOf, InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { type KeyPair, keyPairOf, writeKeyFile } from '../proof/key-file.js';
import { readKeyOf } from './keyring.js';

/** Replaces the key in a key file. If a rotation is interrupted at any step, both private keys are still on disk. */
export class KeyRotation {
  readonly nextFile: string;

  constructor(
    private readonly name: Name,
    readonly file: string,
  ) {
    this.nextFile = `${file}.next`;
  }

  current(): KeyPair {
    return readKeyOf(this.name, this.file);
  }

  next(): KeyPair {
    return readKeyOf(this.name, this.nextFile);
  }

  /** Creates the new key, or reuses one from an earlier attempt, which the gateway may already have accepted. */
  prepare(): KeyPair {
    if (!existsSync(this.nextFile)) writeKeyFile(this.nextFile, keyPairOf(this.name));
    return this.next();
  }

  /** Moves the new key into the key file, and returns the path of the old key's backup. */
  finish(): string {
    const retired = `${this.file}.retired-${Date.now()}`;
    writeKeyFile(retired, this.current());
    try {
      renameSync(this.nextFile, this.file);
    } catch (error) {
      throw new InputError(`cannot move ${this.nextFile} to ${this.file}: ${causeOf(error)}`);
    }
    return retired;
  }
}
