import type { Scheme } from './scheme-interface.js';
import { ainternet } from './schemes/ainternet.js';
import { jis } from './schemes/jis.js';
import { rfc9421 } from './schemes/rfc9421.js';

export type { SignedRequest } from './scheme-interface.js';

/** To add a proof scheme, write its file in `schemes/` and list it here. */
const REGISTERED = [jis, ainternet, rfc9421] as const;

export type SchemeName = (typeof REGISTERED)[number]['name'];
export const SCHEMES: readonly Scheme<SchemeName>[] = REGISTERED;
export const SCHEME_NAMES = SCHEMES.map(({ name }) => name) as [SchemeName, ...SchemeName[]];

/** A bearer token is a proof too, though it is no signature over a request. */
export type ProofName = SchemeName | 'bearer';
export const PROOF_NAMES: [ProofName, ...ProofName[]] = [...SCHEME_NAMES, 'bearer'];

export function acceptsBoundProofs(accepted: readonly ProofName[]): boolean {
  return SCHEMES.some(({ name, canBind }) => canBind && accepted.includes(name));
}
