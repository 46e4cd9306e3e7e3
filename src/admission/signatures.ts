import type { Snapshot } from '../config/snapshot.js';
import { parseName } from '../core/names.js';
import type { Challenges } from '../evidence/challenges.js';
import type { Directory } from '../evidence/directory.js';
import { type KeyLookup, prove } from '../proof/prove.js';
import type { SchemeName } from '../proof/registry.js';
import type { Identity, ReceivedRequest } from './request.js';

export function directoryLookup(directory: Directory, snapshot: Snapshot): KeyLookup {
  return async (keyId) => {
    const name = parseName(keyId);
    const signer = name && (await directory.lookUp(snapshot, name));
    return signer && { signer };
  };
}

/** Verifies a request's proof, if it has one. A challenge counts as unused until the commit finds otherwise. */
export async function identityFromProof(
  { snapshot, http }: ReceivedRequest,
  schemes: readonly SchemeName[],
  lookUp: KeyLookup,
  challenges: Challenges,
): Promise<Identity | undefined> {
  const proof = await prove(http, { gateway: snapshot.config.name, schemes }, lookUp, Date.now());
  if (!proof) return undefined;
  const { signer, bound, replayKey } = proof;
  const challenge = await challenges.replayKeyIn(proof);
  const unspent = { proof: replayKey, challenge };
  return { name: signer.name, bound, challenged: challenge !== undefined, signer, proof, unspent };
}
