import { matchesName } from '../core/name-patterns.js';
import { familyOf, type Name } from '../core/names.js';
import { claimedIssuer } from '../proof/bearer.js';
import type { Voucher } from '../proof/keys.js';
import type { CompiledConfig } from './compile-config.js';
import type { ActorConfig, IssuerConfig } from './identity-schema.js';

type Names = Pick<CompiledConfig, 'config' | 'keys'>;

/** The name's own entry under `actors`, or else that of the pattern that wins. */
export function listedEntry({ config, keys }: Names, name: Name): ActorConfig | undefined {
  const exact = config.actors.get(name);
  if (exact) return exact;
  const pattern = keys.patterns.find((candidate) => matchesName(candidate, name));
  return pattern && config.actors.get(pattern);
}

function isKeyless({ keys }: Names, name: Name): boolean {
  return !keys.byName.has(name) && familyOf(name) === 'aint';
}

function issuerCovering({ config }: Names, name: Name): IssuerConfig | undefined {
  for (const issuer of config.issuers.values()) if (matchesName(issuer.name.pattern, name)) return issuer;
  return undefined;
}

/** The one issuer whose tokens can prove this name. No token proves the gateway's own agent. */
export function issuerOf(names: Names, name: Name): IssuerConfig | undefined {
  return name !== names.config.name && isKeyless(names, name) ? issuerCovering(names, name) : undefined;
}

/** The label and the entry of the issuer that a token names. Nothing about the token is verified. */
export function issuerNamedBy({ config }: Names, token: string): [string, IssuerConfig] | undefined {
  const claimed = claimedIssuer(token);
  return [...config.issuers].find(([, { issuer }]) => issuer === claimed);
}

/**
 * An issuer's names are its alone. The gateway's own agent may accept proposals and ask about anyone, so an attester
 * speaks for it only if `actors` lists it, by name or by pattern.
 */
export function mayVouchFor(names: Names, attester: Name, name: Name): boolean {
  const { config } = names;
  return (
    (config.attesters.get(attester)?.names?.some((pattern) => matchesName(pattern, name)) ?? false) &&
    isKeyless(names, name) &&
    (name === config.name ? listedEntry(names, name) !== undefined : !issuerCovering(names, name))
  );
}

/** Whether an attester or an issuer can prove this name. Such a name never comes from a claim or the hub. */
export function isVouched(names: Names, name: Name): boolean {
  for (const attester of names.config.attesters.keys()) if (mayVouchFor(names, attester, name)) return true;
  return issuerOf(names, name) !== undefined;
}

/** The attester that a voucher names. Returns nothing for an issuer. */
export function attesterIn(voucher: Voucher): Name | undefined {
  return voucher.startsWith('attester:') ? (voucher.slice('attester:'.length) as Name) : undefined;
}

export function isVouchedBy(names: Names, voucher: Voucher, name: Name): boolean {
  const attester = attesterIn(voucher);
  if (attester) return mayVouchFor(names, attester, name);
  const entry = issuerOf(names, name);
  return entry !== undefined && voucher === `issuer:${entry.issuer}`;
}

/** The entry that gives an actor its relation and its owner. A pattern gives nothing to a name from a claim or the hub. */
export function actorEntry(names: Names, name: Name): ActorConfig | undefined {
  const exact = names.config.actors.get(name);
  return exact ?? (names.keys.patterns.length > 0 && isVouched(names, name) ? listedEntry(names, name) : undefined);
}
