import { dirname, resolve } from 'node:path';
import type { LiveConfig } from '../../config/live-config.js';
import type { Snapshot } from '../../config/snapshot.js';
import { InputError, messageOf } from '../../core/input-error.js';
import { Refusal } from '../../core/refusal.js';
import { fastestEd25519 } from '../../proof/ed25519.js';
import { identityHeaders } from '../../proof/identity-document.js';
import { readKeyFile } from '../../proof/key-file.js';
import type { Signer } from '../../proof/keys.js';
import type { Log } from '../../telemetry/log.js';

export interface OutboundKey extends Signer {
  sign: (message: Buffer) => Buffer;
  /** Sent with each signed call: the key's identity document, if it has one. */
  headers: Record<string, string>;
}

/** Read by the running gateway alone, so that a config can be checked where its key is not. Throws an `InputError`. */
function loadOutboundKey({ file, config, keys }: Snapshot): OutboundKey | undefined {
  if (!config.outbound) return undefined;
  const { name, key, seed, identity } = readKeyFile(resolve(dirname(file), config.outbound.key));
  const holder = keys.byKey.get(key) ?? name;
  if (config.operators.has(holder) || config.owners.has(holder))
    throw new InputError(`outbound.key is the key of ${holder}, who approves calls: give the agent a key of its own`);
  return { name, key, sign: fastestEd25519().signer(seed), headers: identityHeaders(identity) };
}

/** The key of the config in force. It is read again at each reload. */
export class LiveOutboundKey {
  private key: OutboundKey | undefined;

  constructor(config: LiveConfig, log: Log) {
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
    if (this.key) return this.key;
    throw new Refusal('unavailable', "The outbound listener has no key. See the gateway's log.");
  }
}
