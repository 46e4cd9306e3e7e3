import type { Attestation, RelationDocument } from '../client/documents.js';
import { Evidence } from '../client/evidence.js';
import type { KeyPair } from '../client/key-pairs.js';
import { InputError } from '../core/input-error.js';
import { type Name, parseName } from '../core/names.js';
import { MESSAGE_ACTIONS } from '../policy/intent.js';
import { connect } from './connect.js';
import { writeJson } from './files.js';
import type { Keyring } from './keyring.js';
import type { RemoteOptions } from './options.js';
import { fieldList, formatTime, printJson, show, warn } from './output.js';

export type SubmitOptions = RemoteOptions & { out?: string };

/** A document that was read from a file is unchecked, so its fields may hold anything. */
export const nameIn = (field: unknown): Name | undefined => (typeof field === 'string' ? parseName(field) : undefined);

/** Returns the available keys of both ends, plus an operator's if one is missing or `intents` go beyond messages. */
export function relationSigners(keyring: Keyring, from: Name, to: Name, intents: readonly string[]): KeyPair[] {
  const chosen = keyring.fromFlags();
  if (chosen) return [chosen];
  const ends = [keyring.first(from), keyring.first(to)].filter((pair) => pair !== undefined);
  const needsOperator = ends.length < 2 || !intents.every((action) => MESSAGE_ACTIONS.includes(action));
  const operator = needsOperator
    ? (keyring.fromVariable('operator') ?? keyring.first(...keyring.operators))
    : undefined;
  const signers = operator && !ends.some(({ name }) => name === operator.name) ? [...ends, operator] : ends;
  if (signers.length > 0) return signers;
  throw new InputError(`there is no key here for ${from}, ${to} or an operator: give --key FILE`);
}

export function attesterOf(keyring: Keyring, what: 'lane' | 'airlock'): KeyPair {
  const attesters = [...(keyring.config?.get('attesters') ?? [])].filter(([, { attests }]) => attests.includes(what));
  const pair =
    keyring.fromFlags() ??
    (keyring.config ? keyring.first(...attesters.map(([name]) => name)) : keyring.fromVariable('caller'));
  if (pair) return pair;
  const add = `cortexgate actors add NAME --role attester --attests ${what}`;
  throw new InputError(`no attester for "${what}" has a key here: give --key FILE, or make one with ${add}`);
}

function warnIfIncomplete({ from, to, intents, signatures }: RelationDocument, covered: readonly string[] = []): void {
  const missing = [from, to].filter((name) => !(name in signatures));
  if (missing.length > 0)
    warn(
      `C5 needs the signature of ${missing.join(' and ')}: write it with --out FILE, for "cortexgate attest sign FILE".`,
    );
  if (intents.some((action) => !covered.includes(action)))
    warn("Without an operator's signature, it covers only I-Poll messages and tasks.");
}

/** Posts a document, or writes it to --out. Only `source`, the file that it was read from, may be overwritten. */
export async function postOrWrite(
  options: SubmitOptions,
  document: RelationDocument | Attestation,
  poster: KeyPair | undefined,
  source?: string,
): Promise<void> {
  const { out } = options;
  if (out === '-') {
    printJson(document);
    return;
  }
  if (out !== undefined) {
    writeJson(out, document, { replace: out === source });
    show(options, { file: out, document }, () => [
      `Wrote ${out}. It counts once it is posted: cortexgate attest post ${out}`,
      'signatures' in document && `If it still needs the other end's signature, first: cortexgate attest sign ${out}`,
    ]);
    return;
  }
  const recipient = nameIn('to' in document ? document.to : document.audience);
  const accepted = await new Evidence(connect(options, 'caller', recipient, poster)).post(document);
  const { id, subject, earns, to, intents, signers, expires_at } = accepted;
  show(options, accepted, () =>
    fieldList({ accepted: id, subject, earns, to, intents, 'signed by': signers, expires: formatTime(expires_at) }),
  );
  if ('signatures' in document && Array.isArray(document.intents)) warnIfIncomplete(document, intents);
}
