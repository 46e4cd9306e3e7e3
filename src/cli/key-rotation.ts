import { existsSync, renameSync } from 'node:fs';
import { causeOf, InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { type KeyPair, keyPairOf, writeKeyFile } from '../proof/key-file.js';
import { readKeyOf } from './keyring.js';

/** A key file on its way to a new key. Wherever a rotation stops, both private keys are on disk. */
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

  /** A new key that is there already is kept: the gateway may have heard of it. */
  prepare(): KeyPair {
    if (!existsSync(this.nextFile)) writeKeyFile(this.nextFile, keyPairOf(this.name));
    return this.next();
  }

  /** Puts the new key in the old one's place, and gives the file that keeps the old one. */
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
