// Callers that have no key in the config: an attester or an issuer vouches for them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type CryptoKey, exportJWK, generateKeyPair, SignJWT } from 'jose';
import { identityDocument } from '../src/client/documents.js';
import { requireName } from '../src/core/names.js';
import { type KeyPair, keyPairOf } from '../src/proof/key-file.js';
import type { Sender } from '../src/tools/load/workload.js';
import { AGENT, DEFAULT_SIZE } from './actors.js';
import type { ConfigOptions } from './config.js';

const ISSUER = 'https://login.example';
const ATTESTER = requireName('cluster.saint');
const [attester, issuerKeys] = [keyPairOf(ATTESTER), await generateKeyPair('RS256')];

function withDocument(index: number, signer: KeyPair): Sender {
  const pair = keyPairOf(requireName(`caller-${index}.agents.aint`));
  return { ...pair, identity: identityDocument({ subject: pair.name, publicKey: pair.key }, signer) };
}

async function withToken(index: number, key: CryptoKey): Promise<Sender> {
  const claims = new SignJWT({ iss: ISSUER, aud: AGENT, sub: `caller-${index}` }).setExpirationTime('1d');
  const token = await claims.setProtectedHeader({ alg: 'RS256' }).sign(key);
  return { ...keyPairOf(requireName(`caller-${index}.corp.aint`)), token };
}

const indexes = Array.from({ length: DEFAULT_SIZE.actors }, (_, index) => index);
const inTurn = (senders: Sender[]) => (index: number) => senders[index % senders.length] as Sender;

/** Each caller sends one document, or one token, with all its requests, as a real caller does until that ends. */
export const fromDocumentHolders = inTurn(indexes.map((index) => withDocument(index, attester)));
export const fromTokenHolders = inTurn(
  await Promise.all(indexes.map((index) => withToken(index, issuerKeys.privateKey))),
);

export const FORGED_DOCUMENT = withDocument(0, keyPairOf(ATTESTER));
export const FORGED_TOKEN = await withToken(0, (await generateKeyPair('RS256')).privateKey);

/** Writes the issuer's key set into `folder`. */
export async function vouchingConfig(folder: string): Promise<ConfigOptions> {
  const jwks = join(folder, 'jwks.json');
  writeFileSync(jwks, JSON.stringify({ keys: [await exportJWK(issuerKeys.publicKey)] }));
  return {
    patterns: ['*.agents.aint', '*.corp.aint'],
    settings: {
      attesters: { [ATTESTER]: { public_key: attester.key, attests: ['identity'], names: ['*.agents.aint'] } },
      issuers: { corp: { issuer: ISSUER, audience: AGENT, name: '{sub}.corp.aint', jwks } },
    },
  };
}
