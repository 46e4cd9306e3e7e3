import { existsSync } from 'node:fs';
import { identityDocument } from '../client/documents.js';
import { keyFileBeside } from '../client/key-location.js';
import type { Snapshot } from '../config/snapshot.js';
import { issuerOf, mayVouchFor } from '../config/vouched-names.js';
import { readTextFile } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { isoTime } from '../core/quantities.js';
import { DOCUMENT_KINDS } from '../proof/documents.js';
import { identityFileBeside, type KeyPair, keyPairOf, readKeyAlone } from '../proof/key-file.js';
import { parsePublicKey, type PublicKey } from '../proof/keys.js';
import { replaceFile } from './edit-config.js';
import { readJsonObject, saveKey, writeJson } from './files.js';
import { Keyring } from './keyring.js';
import { loadConfig } from './load-config.js';
import type { RemoteOptions } from './options.js';
import { formatTime, printJson, show, warn } from './output.js';

export interface VouchOptions extends RemoteOptions {
  subject: Name;
  publicKey?: string;
  keyFile?: string;
  out?: string;
  /** Seconds. */
  ttl?: number;
}

function whyNotVouched(snapshot: Snapshot, subject: Name): string {
  if (snapshot.keys.byName.has(subject))
    return `${subject} has a key in ${snapshot.file}, so no attester can vouch for it`;
  if (issuerOf(snapshot, subject))
    return `${subject} is an issuer's name in ${snapshot.file}, so only a token proves it`;
  const add = 'cortexgate actors add NAME --role attester --names PATTERN';
  return `no attester in ${snapshot.file} may vouch for ${subject}: widen its names, or make one with ${add}`;
}

/** A key that the flags name is used even if this config would not believe it, since another gateway's may. */
function chooseAttester(options: VouchOptions): KeyPair {
  const { subject, config } = options;
  const [keyring, snapshot] = [new Keyring(options), existsSync(config) ? loadConfig(config) : undefined];
  const allowed = [...(snapshot?.config.attesters.keys() ?? [])].filter(
    (name) => snapshot && mayVouchFor(snapshot, name, subject),
  );
  const pair = keyring.fromFlags() ?? (snapshot ? keyring.first(...allowed) : keyring.fromVariable('caller'));
  if (!pair && snapshot && allowed.length === 0) throw new InputError(whyNotVouched(snapshot, subject));
  if (!pair) throw new InputError("the attester's key is not here: give --key FILE");
  if (snapshot && !allowed.includes(pair.name)) warn(`Under ${config}, ${pair.name} may not vouch for ${subject}.`);
  return pair;
}

function chooseKey({ subject, config, publicKey, keyFile }: VouchOptions): {
  key: PublicKey;
  file?: string;
  generated?: KeyPair;
} {
  if (publicKey !== undefined)
    return { key: parsePublicKey(existsSync(publicKey) ? readTextFile(publicKey) : publicKey) };
  const file = keyFile ?? keyFileBeside(config, subject);
  if (keyFile === undefined && !existsSync(file)) {
    const generated = keyPairOf(subject);
    return { key: generated.key, file, generated };
  }
  const { name, key } = readKeyAlone(file);
  if (name !== subject) throw new InputError(`${file} is the key of ${name}, not of ${subject}`);
  return { key, file };
}

/** Only an earlier identity document is replaced, so that a mistyped path cannot destroy a key file. */
async function isReplaceable(file: string): Promise<boolean> {
  return (await readJsonObject(file).catch(() => undefined))?.kind === DOCUMENT_KINDS.identity;
}

/** Signs an identity document and writes it where the key's users look for it. No gateway is called. */
export async function vouch(options: VouchOptions): Promise<void> {
  const { subject, ttl } = options;
  const attester = chooseAttester(options);
  const { key, file: keyFile, generated } = chooseKey(options);
  const document = identityDocument({ subject, publicKey: key, ttl }, attester);
  if (generated && keyFile) saveKey(keyFile, generated);
  const file = options.out ?? identityFileBeside(keyFile ?? `${subject}.key.json`);
  if (file === '-') {
    printJson(document);
    return;
  }
  // A running gateway or bridge may read the document at any moment.
  if (await isReplaceable(file)) replaceFile(file, () => `${JSON.stringify(document, null, 2)}\n`);
  else writeJson(file, document);
  const isBeside = keyFile !== undefined && file === identityFileBeside(keyFile);
  show(options, { file, key_file: keyFile, document }, () => [
    `${attester.name} vouches for ${subject} until ${formatTime(isoTime(document.expires_at * 1000))}.`,
    generated && `Wrote its private key to ${keyFile}.`,
    isBeside
      ? `Wrote ${file}. Whatever signs with the key beside it sends it too.`
      : `Wrote ${file}. Put it beside the key: NAME.key.json takes NAME.identity.json.`,
  ]);
}
