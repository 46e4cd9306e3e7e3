import { sha256Hex } from '../core/hash.js';
import type { KeyPath } from './yaml-file.js';

const HASH_LENGTH = 16;

/** The keys for other servers' credentials. */
const CREDENTIAL_KEYS = [
  'upstream_headers',
  'policy.routes.*.upstream_headers',
  'policy.routes.*.env',
  'outbound.services.*.headers',
];

/**
 * The keys that cannot change a decision. Their values may differ between replicas, which compare hashes, and may be
 * secrets, which a reader of receipts could guess against the hash. Any key that is not listed counts as policy.
 */
const NON_POLICY_KEYS = [
  ...['listen', 'admin', 'tls', 'admin_tls', 'trusted_proxies', 'upstream', 'upstream_tls'],
  ...['listen', 'key', 'allowed_origins', 'peers'].map((key) => `outbound.${key}`),
  ...['url', 'listen'].map((key) => `outbound.services.*.${key}`),
  ...['policy.routes.*.command', 'policy.routes.*.upstream', ...CREDENTIAL_KEYS],
  ...['state', 'store', 'log_level', 'console_url', 'operators.*.notify', 'owners.*.notify'],
  ...['limits.connections', 'limits.bytes_in_flight', 'limits.receipt_bytes', 'limits.decision_cache'],
  ...['limits.idle_timeout', 'limits.upstream_timeout', 'limits.drain_timeout'],
];

function isUnder(keys: readonly string[]): (path: KeyPath) => boolean {
  const patterns = keys.map((key) => key.split('.'));
  return (path) => patterns.some((steps) => steps.every((step, index) => step === '*' || step === path[index]));
}

const isNonPolicyKey = isUnder(NON_POLICY_KEYS);

export function isPolicyKey(path: KeyPath): boolean {
  return !isNonPolicyKey(path);
}

/** Values that are valid in place of an address or a secret. Nothing can be reached with them. */
const STAND_INS: [isKey: (path: KeyPath) => boolean, value: string][] = [
  [isUnder([...CREDENTIAL_KEYS, 'policy.routes.*.command', 'state']), 'not-read-here'],
  [isUnder(['store']), 'postgres://not-read-here.invalid'],
  [isUnder(['operators.*.notify.format', 'owners.*.notify.format']), 'json'],
  [isUnder(['operators.*.notify', 'owners.*.notify', 'outbound.services.*.url']), 'https://not-read-here.invalid'],
  [isUnder(['upstream', 'policy.routes.*.upstream']), 'https://not-read-here.invalid'],
  [isUnder(['listen', 'admin', 'outbound.listen', 'outbound.services.*.listen']), '127.0.0.1:0'],
];

export function standInFor(path: KeyPath): string | undefined {
  return STAND_INS.find(([isKey]) => isKey(path))?.[1];
}

/** Hashes a config's text and the current values of `policyVariables`. Without any, it is the hash of the text alone. */
export function policyHash(text: string | Uint8Array, policyVariables: readonly string[]): string {
  const textHash = sha256Hex(text);
  const values = policyVariables.map((name) => process.env[name]);
  return (values.length > 0 ? sha256Hex(JSON.stringify([textHash, values])) : textHash).slice(0, HASH_LENGTH);
}
