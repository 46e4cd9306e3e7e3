import { createHash, randomBytes, sign } from 'node:crypto';
import { isoCBOR } from '@simplewebauthn/server/helpers';
import { newKeyPair } from './key-pair.js';

const sha256 = (data) => createHash('sha256').update(data).digest();
const encoded = (bytes) => Buffer.from(bytes).toString('base64url');
const FLAGS = { present: 1, verified: 4, hasCredential: 64 };

/** One passkey in software. Like a synced passkey, it keeps no counter. */
export class Authenticator {
  private readonly keys = newKeyPair('ec', { namedCurve: 'P-256' });
  private readonly rawId = randomBytes(16);
  private readonly credential = { id: encoded(this.rawId), rawId: encoded(this.rawId), type: 'public-key' };

  constructor(readonly origin: string) {}

  private data(flags: number) {
    return Buffer.concat([sha256(new URL(this.origin).hostname), Buffer.from([flags, 0, 0, 0, 0])]);
  }

  create(challenge: string, format = 'none') {
    const { x, y } = this.keys.publicKey.export({ format: 'jwk' });
    const point = [x, y].map((part) => new Uint8Array(Buffer.from(part!, 'base64url')));
    const key = isoCBOR.encode(
      new Map<any, any>([
        [1, 2],
        [3, -7],
        [-1, 1],
        [-2, point[0]],
        [-3, point[1]],
      ]),
    );
    const head = this.data(FLAGS.present | FLAGS.verified | FLAGS.hasCredential);
    const authData = new Uint8Array(Buffer.concat([head, Buffer.alloc(16), Buffer.from([0, 16]), this.rawId, key]));
    const attestation = isoCBOR.encode(
      new Map<any, any>([
        ['fmt', format],
        ['attStmt', new Map()],
        ['authData', authData],
      ]),
    );
    const clientData = JSON.stringify({ type: 'webauthn.create', challenge, origin: this.origin });
    return {
      ...this.credential,
      response: { clientDataJSON: encoded(clientData), attestationObject: encoded(attestation) },
    };
  }

  get(challenge: string, { origin = this.origin, verified = true } = {}) {
    const clientData = JSON.stringify({ type: 'webauthn.get', challenge, origin });
    const data = this.data(FLAGS.present | (verified ? FLAGS.verified : 0));
    const signature = sign('sha256', Buffer.concat([data, sha256(clientData)]), this.keys.privateKey);
    const response = {
      clientDataJSON: encoded(clientData),
      authenticatorData: encoded(data),
      signature: encoded(signature),
    };
    return { ...this.credential, response };
  }
}
