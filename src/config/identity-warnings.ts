import { isPattern, mayOverlap } from '../core/name-patterns.js';
import type { CompiledConfig } from './compile-config.js';
import { isVouched } from './vouched-names.js';
import type { Problem } from './yaml-file.js';

/** This is no error, because taking a broken attester out of the config must take effect at once. */
function unprovableActors(compiled: CompiledConfig): Problem[] {
  const { config, keys } = compiled;
  const covered = [
    ...[...config.attesters.values()].flatMap(({ names = [] }) => names),
    ...[...config.issuers.values()].map(({ name }) => name.pattern),
  ];
  return [...config.actors.keys()].flatMap((name) => {
    const isProvable = isPattern(name)
      ? covered.some((pattern) => mayOverlap(pattern, name))
      : keys.byName.has(name) || isVouched(compiled, name);
    const message = 'has no public_key, and no attester or issuer vouches for it, so no caller can prove this name';
    return isProvable ? [] : { path: ['actors', name], message };
  });
}

function doubtfulIssuers({ config }: CompiledConfig): Problem[] {
  return [...config.issuers].flatMap(([label, { name }]) => {
    if (!config.proofs.includes('bearer'))
      return { path: ['issuers', label], message: 'its tokens are refused, because bearer is not under proofs' };
    const message = `has no {sub}, so two people get one name unless the issuer keeps ${name.claims.join(' and ')} unique, and lets no user choose it`;
    return name.claims.includes('sub') ? [] : { path: ['issuers', label, 'name'], message };
  });
}

export function identityWarnings(compiled: CompiledConfig): Problem[] {
  return [...unprovableActors(compiled), ...doubtfulIssuers(compiled)];
}
