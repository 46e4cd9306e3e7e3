import { Option } from 'commander';
import {
  airlockAttestation,
  type Attestation,
  cosignRelation,
  laneAttestation,
  type RelationDocument,
  signedRelation,
} from '../../client/documents.js';
import type { AcceptedDocument } from '../../client/evidence.js';
import { InputError } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import { canonicalAction, MESSAGE_ACTIONS } from '../../policy/intent.js';
import { DOCUMENT_KINDS } from '../../proof/documents.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { readInput, readJsonObject } from '../files.js';
import { Keyring } from '../keyring.js';
import { asCount, asFutureTime, asList, asName, type CliCommand, type RemoteOptions } from '../options.js';
import { formatTime, show, table } from '../output.js';
import { attesterOf, nameIn, postOrWrite, relationSigners, type SubmitOptions } from '../submit-document.js';
import { vouch, type VouchOptions } from '../vouch.js';

type MakeOptions = SubmitOptions & { expires?: string };

function ttlOf({ expires }: MakeOptions): number | undefined {
  return expires === undefined ? undefined : Math.max(1, (Date.parse(expires) - Date.now()) / 1000);
}

async function relation(options: MakeOptions & { from: Name; to: Name; intents?: string[] }): Promise<void> {
  const { from, to } = options;
  const intents = (options.intents ?? MESSAGE_ACTIONS).map(canonicalAction);
  const signers = relationSigners(new Keyring(options), from, to, intents);
  await postOrWrite(options, signedRelation({ from, to, intents, ttl: ttlOf(options) }, ...signers), signers.at(-1));
}

async function lane(options: MakeOptions & { subject: Name; lane: number }): Promise<void> {
  const attester = attesterOf(new Keyring(options), 'lane');
  await postOrWrite(options, laneAttestation({ ...options, ttl: ttlOf(options) }, attester), attester);
}

async function airlock(options: MakeOptions & { subject: Name; audience: Name; body: string }): Promise<void> {
  const attester = attesterOf(new Keyring(options), 'airlock');
  const body = await readInput(options.body);
  await postOrWrite(options, airlockAttestation({ ...options, body, ttl: ttlOf(options) }, attester), attester);
}

function identity(options: MakeOptions & VouchOptions): Promise<void> {
  return vouch({ ...options, ttl: ttlOf(options) });
}

/** Only the kind is checked here, so that no other file is sent by mistake. The gateway checks the rest. */
async function readDocument(file: string): Promise<RelationDocument | Attestation> {
  const document = await readJsonObject(file);
  const { relation, lane, airlock } = DOCUMENT_KINDS;
  if ([relation, lane, airlock].some((kind) => kind === document.kind)) return document as unknown as RelationDocument;
  if (document.kind === DOCUMENT_KINDS.identity)
    throw new InputError(`${file} is an identity document, which is not posted: put it beside its key`);
  throw new InputError(`${file} is not a relation, a lane or an Airlock attestation`);
}

async function sign(options: MakeOptions, file: string): Promise<void> {
  const keyring = new Keyring(options);
  const document = await readDocument(file);
  if (!('signatures' in document)) throw new InputError('only a relation can be co-signed');
  const signed = Object.keys({ ...document.signatures });
  const ends = [document.from, document.to].map(nameIn);
  // The file's author chose what the relation grants, so an operator's key is used only if --as or --key names it.
  const signer =
    keyring.fromFlags() ??
    keyring.first(...ends.filter((end) => end && !signed.includes(end) && !keyring.operators.includes(end)));
  if (!signer) throw new InputError('no end that has yet to sign has a key here: say who signs, with --as or --key');
  await postOrWrite(options, cosignRelation(document, signer), signer, file);
}

async function post(options: RemoteOptions, file: string): Promise<void> {
  await postOrWrite(options, await readDocument(file), new Keyring(options).requester());
}

async function list(options: RemoteOptions & { subject?: Name }): Promise<void> {
  const documents = await listAdmin<AcceptedDocument>(options, 'documents', { subject: options.subject });
  show(options, { documents }, () => {
    const rows = documents.map(({ id, subject, earns, to, intents, signers, expires_at }) => {
      return { id, subject, earns, to, intents, signers, expires: formatTime(expires_at) };
    });

    return table(rows, 'There are no documents.');
  });
}

async function withdraw(options: RemoteOptions, id: string): Promise<void> {
  const ended = await callAdmin<AcceptedDocument>(options, 'DELETE', `documents/${encodeURIComponent(id)}`);
  show(
    options,
    ended,
    () => `Withdrew the document that earned ${ended.subject} ${ended.earns}. It cannot be posted again.`,
  );
}

export function attest(program: CliCommand): void {
  const group = program.command('attest').description('sign, post, list and withdraw relations and attestations');
  const signingCommand = (usage: string, description: string, signer: string, defaultLifetime?: string): CliCommand => {
    const command = group.callerCommand(usage, description, { signer });
    if (defaultLifetime)
      command.option(
        '--expires <when>',
        `when it ends: 2031-01-01, or 12h from now (default: ${defaultLifetime})`,
        asFutureTime,
      );
    return command.option('-o, --out <file>', 'write the document instead of posting it; "-" is standard output');
  };
  signingCommand(
    'relation',
    'sign and post a relation: C4 from an operator, C5 from both ends',
    'each end, and if need be an operator,',
    '30d',
  )
    .requiredOption('--from <name>', 'the caller', asName)
    .requiredOption('--to <name>', 'the recipient', asName)
    .option('--intents <a,b>', 'the actions that it covers; "*" is all (default: I-Poll messages and tasks)', asList)
    .run(relation);
  signingCommand('lane', "vouch for an actor's timing lane", 'the first attester', '24h')
    .requiredOption('--subject <name>', 'the actor', asName)
    .requiredOption('--lane <1-5>', 'the T digit that it earns', asCount)
    .run(lane);
  signingCommand('airlock', 'vouch for one body, for one admission', 'the first attester', '1h')
    .requiredOption('--subject <name>', 'the actor that sends it', asName)
    .requiredOption('--audience <name>', 'the recipient', asName)
    .requiredOption('--body <file>', 'the exact bytes of the request body; "-" is standard input')
    .run(airlock);
  group
    .dataCommand('identity', 'vouch that a key belongs to a name; given no key, it uses or makes keys/NAME.key.json')
    .requiredOption('--subject <name>', 'the name', asName)
    .addOption(
      new Option('--public-key <key>', 'base64, hex, PEM or JWK, or a file that holds it').conflicts('keyFile'),
    )
    .option('--key-file <file>', "take the subject's public key from this key file")
    .option('--expires <when>', 'when it ends: 2031-01-01, or 12h from now (default: 24h)', asFutureTime)
    .option(
      '-o, --out <file>',
      'where to write it (default: NAME.identity.json, beside the key); "-" is standard output',
    )
    .option('--as <name>', "sign with this attester's key in keys/ (default: the first that may vouch for the name)")
    .addOption(new Option('--key <file>', "sign with this attester's key file (env: CORTEXGATE_KEY)").conflicts('as'))
    .run(identity);
  signingCommand('sign <file>', 'add a signature to a relation, and post it', 'an end that has yet to sign,').run(sign);
  group.callerCommand('post <file>', 'post a signed document', { signer: 'the agent or an operator' }).run(post);
  group
    .operatorCommand('list', 'list the documents that the gateway has')
    .option('--subject <name>', 'only those about this actor', asName)
    .run(list);
  group.operatorCommand('withdraw <id>', 'end a document for good').run(withdraw);
}
