import { dirname, resolve } from 'node:path';
import type { LiveConfig } from '../../config/live-config.js';
import type { Snapshot } from '../../config/snapshot.js';
import { InputError, messageOf } from '../../core/input-error.js';
import { Refusal } from '../../core/refusal.js';
import { fastestEd25519 } from '../../proof/ed25519.js';
import { identityHeaders } from '../../proof/identity-document.js';
import { type KeyPair, readKeyFile } from '../../proof/key-file.js';
import type { Signer } from '../../proof/keys.js';
import type { Log } from '../../telemetry/log.js';

export interface OutboundKey extends Signer {
  sign: (message: Buffer) => Buffer;
  /** Sent with each signed call: the key's identity document, if it has one. */
  headers: Record<string, string>;
}

export function outboundKeyOf({ name, key, seed, identity }: KeyPair): OutboundKey {
  return { name, key, sign: fastestEd25519().signer(seed), headers: identityHeaders(identity) };
}

/** Read by the running gateway alone, so that a config can be checked where its key is not. Throws an `InputError`. */
function loadOutboundKey({ file, config, keys }: Snapshot): OutboundKey | undefined {
  if (!config.outbound) return undefined;
  if (config.outbound.key === undefined)
    throw new InputError('outbound.key is required, except in a pod that has the annotation cortexgate/identity');
  const pair = readKeyFile(resolve(dirname(file), config.outbound.key));
  const holder = keys.byKey.get(pair.key) ?? pair.name;
  if (config.operators.has(holder) || config.owners.has(holder))
    throw new InputError(`outbound.key is the key of ${holder}, who approves calls: give the agent a key of its own`);
  return outboundKeyOf(pair);
}

/** The pod's key if it has one, and otherwise that of the config in force, which is read again at each reload. */
export class LiveOutboundKey {
  private key: OutboundKey | undefined;

  constructor(
    config: LiveConfig,
    log: Log,
    private readonly pod: { readonly key: OutboundKey | undefined },
  ) {
    if (pod.key) return;
    this.key = loadOutboundKey(config.current);
    config.on('loaded', (snapshot) => {
      try {
        this.key = loadOutboundKey(snapshot);
      } catch (error) {
        this.key = undefined;
        log.error(`outbound calls are refused until this is mended: ${messageOf(error)}`);
      }
    });
  }

  /** Throws a `Refusal` if the key could not be read. */
  require(): OutboundKey {
    const key = this.pod.key ?? this.key;
    if (key) return key;
    throw new Refusal('unavailable', "The outbound listener has no key. See the gateway's log.");
  }
}
