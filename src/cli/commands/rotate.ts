import { Claims, type ClaimState } from '../../client/claims.js';
import { successionProof } from '../../client/documents.js';
import { GatewayError } from '../../client/errors.js';
import { keyFileBeside } from '../../client/key-location.js';
import { InputError } from '../../core/input-error.js';
import { requireName } from '../../core/names.js';
import { DOCUMENT_KINDS } from '../../proof/documents.js';
import { callAdmin } from '../admin-api.js';
import { connect } from '../connect.js';
import { readJsonObject, writeJson } from '../files.js';
import { KeyRotation } from '../key-rotation.js';
import { Keyring } from '../keyring.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { show, warn } from '../output.js';

type RotateOptions = RemoteOptions & { keyFile?: string; out?: string };

function rotationOf({ config, keyFile }: RotateOptions, given: string): KeyRotation {
  const name = requireName(given);
  return new KeyRotation(name, keyFile ?? keyFileBeside(config, name));
}

function swapKeys(options: RotateOptions, rotation: KeyRotation, claim: ClaimState): void {
  if (claim.public_key !== rotation.next().key)
    throw new InputError(`the gateway does not have the key in ${rotation.nextFile}`);
  const retired = rotation.finish();
  show(options, { ...claim, key_file: rotation.file, retired_key_file: retired }, () => [
    `${claim.domain} now has the key ${claim.public_key}, in ${rotation.file}.`,
    `The old key has ended, with what it had signed and verified. It is kept in ${retired}.`,
  ]);
}

async function start(options: RotateOptions, name: string): Promise<void> {
  const rotation = rotationOf(options, name);
  const old = rotation.current();
  if (new Keyring(options).config?.names('actors').includes(old.name))
    throw new InputError(`the key of ${old.name} is in ${options.config}: change it there`);
  const finishHint = `cortexgate rotate finish ${old.name}${options.keyFile ? ` --key-file ${options.keyFile}` : ''}`;
  const { out } = options;
  if (out !== undefined) {
    writeJson(out, successionProof(old, rotation.prepare()));
    show(options, { file: out, next_key_file: rotation.nextFile }, () => [
      `Wrote the new key to ${rotation.nextFile}, and the succession, which holds no secret, to ${out}.`,
      `An operator submits it within a day: cortexgate rotate submit ${out}`,
      `Then: ${finishHint}`,
    ]);
    return;
  }
  const transport = connect(options, 'operator');
  const succession = successionProof(old, rotation.prepare());
  const claim = await transport.call<ClaimState>('POST', '/admin/rotate', succession).catch((error: unknown) => {
    warn(`The new key stays in ${rotation.nextFile}. Try again or, if the gateway has taken it, run: ${finishHint}`);
    throw error;
  });
  swapKeys(options, rotation, claim);
}

async function submit(options: RemoteOptions, file: string): Promise<void> {
  const succession = await readJsonObject(file);
  if (succession.kind !== DOCUMENT_KINDS.succession) throw new InputError(`${file} is not a succession`);
  const claim = await callAdmin<ClaimState>(options, 'POST', 'rotate', succession);
  show(
    options,
    claim,
    () =>
      `${claim.domain} now has the key ${claim.public_key}. Its holder runs: cortexgate rotate finish ${claim.domain}`,
  );
}

async function finish(options: RotateOptions, name: string): Promise<void> {
  const rotation = rotationOf(options, name);
  const claims = new Claims(connect(options, 'caller', undefined, rotation.next()));
  const claim = await claims.status().catch((error: unknown) => {
    if (!(error instanceof GatewayError) || error.code !== 'bad_proof') throw error;
    throw new InputError(`the gateway has not taken the key in ${rotation.nextFile}, so nothing was changed`);
  });
  swapKeys(options, rotation, claim);
}

export function rotate(program: CliCommand): void {
  const group = program
    .command('rotate')
    .usage('<name> [--out <file>] | submit <file> | finish <name>')
    .description('move a claimed name to a new key');
  const keyFile = ['--key-file <file>', "the name's key file (default: keys/NAME.key.json beside the config)"] as const;
  group
    .operatorCommand(
      'start <name>',
      'make a key, sign the succession and submit it; the word "start" may be left out',
      { isDefault: true },
    )
    .option(...keyFile)
    .option('-o, --out <file>', 'write the succession for an operator instead of submitting it')
    .run(start);
  group.operatorCommand('submit <file>', 'submit a succession that both keys have signed').run(submit);
  group
    .callerCommand('finish <name>', 'put the new key in place, once the gateway has it', { signer: 'the new key' })
    .option(...keyFile)
    .run(finish);
}
