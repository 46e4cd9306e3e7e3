import type { Snapshot } from '../config/snapshot.js';
import { parseName } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import type { Challenges } from '../evidence/challenges.js';
import type { Directory } from '../evidence/directory.js';
import { IDENTITY_HEADER } from '../proof/identity-document.js';
import { type KeyLookup, type Proof, prove } from '../proof/prove.js';
import type { ProofName, SignedRequest } from '../proof/registry.js';
import { signedForms } from './public-path.js';
import type { Identity, ReceivedRequest } from './request.js';

/** Without such an attester, `Cortex-Identity` is dropped unread, as any other `Cortex-*` header is. */
function attestsIdentities({ config }: Snapshot): boolean {
  for (const { names } of config.attesters.values()) if (names) return true;
  return false;
}

export function directoryLookup(directory: Directory, snapshot: Snapshot): KeyLookup {
  return async (keyId, headers) => {
    const name = parseName(keyId);
    const document = headers?.get(IDENTITY_HEADER);
    if (name && document && attestsIdentities(snapshot))
      return directory.lookUpByDocument(snapshot, name, document.join(', '));
    const signer = name && (await directory.lookUp(snapshot, name));
    return signer && { signer };
  };
}

/** Only a signature that does not verify over one form is tried over the next. */
async function proveAny(
  [form, next, ...rest]: [SignedRequest, ...SignedRequest[]],
  proveOne: (form: SignedRequest) => Promise<Proof | undefined>,
): Promise<Proof | undefined> {
  try {
    return await proveOne(form);
  } catch (error) {
    if (next && error instanceof Refusal && error.code === 'bad_proof') return proveAny([next, ...rest], proveOne);
    throw error;
  }
}

/** Verifies a request's proof, if it has one. A challenge counts as unused until the commit finds otherwise. */
export async function identityFromProof(
  request: ReceivedRequest,
  schemes: readonly ProofName[],
  lookUp: KeyLookup,
  challenges: Challenges,
): Promise<Identity | undefined> {
  const [rules, now] = [{ gateway: request.snapshot.config.name, schemes }, Date.now()];
  const forms = signedForms(request);
  const proof = await (forms
    ? proveAny(forms, (form) => prove(form, rules, lookUp, now))
    : prove(request.http, rules, lookUp, now));
  if (!proof) return undefined;
  const { signer, bound, replayKey } = proof;
  const challenge = await challenges.replayKeyIn(proof);
  const unspent = { proof: replayKey, challenge };
  return { name: signer.name, bound, challenged: challenge !== undefined, signer, proof, unspent };
}
