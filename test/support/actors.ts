import { createHash, randomUUID, sign } from 'node:crypto';
import { newKeyPair } from './key-pair.js';

const seconds = () => Math.floor(Date.now() / 1000);
const sha256 = (data) => createHash('sha256').update(data);

/** A named key pair. It signs with node:crypto alone, so that no test checks the gateway against its own code. */
export class Actor {
  readonly keys = newKeyPair('ed25519');
  readonly rawKey = Buffer.from(this.keys.publicKey.export({ format: 'jwk' }).x!, 'base64url');
  readonly publicKey = `ed25519:${this.rawKey.toString('base64')}`;

  constructor(readonly name: string) {}

  get keyFile() {
    const seed = Buffer.from(this.keys.privateKey.export({ format: 'jwk' }).d!, 'base64url');
    return { domain: this.name, private_key: seed.toString('base64'), public_key: this.rawKey.toString('base64') };
  }

  sign(message) {
    return sign(null, Buffer.from(message), this.keys.privateKey);
  }

  jis(challenge = `${randomUUID()}:${seconds()}`) {
    return {
      'x-agent-id': this.name,
      'x-challenge': challenge,
      'x-signature': this.sign(challenge).toString('base64'),
    };
  }

  ainternet(body: string | Buffer = '', timestamp = seconds()) {
    const nonce = randomUUID();
    const signature = this.sign([this.name, nonce, timestamp, sha256(body).digest('hex')].join(''));
    return {
      'x-ainternet-domain': this.name,
      'x-ainternet-nonce': nonce,
      'x-ainternet-timestamp': String(timestamp),
      'x-ainternet-signature': signature.toString('hex'),
    };
  }

  /** `parameters` replace the usual ones, and `undefined` leaves one out. `cover` replaces the covered components. */
  rfc9421(
    method,
    target,
    body: string | Buffer = '',
    { cover = undefined as string[] | undefined, ...parameters }: any = {},
  ) {
    const queryAt = target.includes('?') ? target.indexOf('?') : target.length;
    const values = {
      '@method': method,
      '@path': target.slice(0, queryAt),
      '@query': target.slice(queryAt) || '?',
      'content-digest': `sha-256=:${sha256(body).digest('base64')}:`,
    };
    const covered = cover ?? Object.keys(values).slice(0, body.length > 0 ? 4 : 3);
    const all = { keyid: this.name, created: seconds(), nonce: randomUUID(), tag: 'worker.aint', ...parameters };
    let input = `(${covered.map((name) => JSON.stringify(name)).join(' ')})`;
    for (const [name, value] of Object.entries(all))
      if (value !== undefined) input += `;${name}=${JSON.stringify(value)}`;
    const base = `${covered.map((name) => `"${name}": ${values[name]}\n`).join('')}"@signature-params": ${input}`;
    return {
      ...(body.length > 0 && { 'content-digest': values['content-digest'] }),
      'signature-input': `test=${input}`,
      signature: `test=:${this.sign(base).toString('base64')}:`,
    };
  }
}

/** The agent behind the gateway. */
export const worker = new Actor('worker.aint');
/** Has a relation that covers every action. */
export const planner = new Actor('planner.aint');
/** Is in the directory, without a relation. */
export const stranger = new Actor('stranger.aint');
export const operator = new Actor('root.saint');
