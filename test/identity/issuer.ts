import { sign } from 'node:crypto';
import { serve } from '../protocols/support.js';
import { newKeyPair } from '../support/key-pair.js';
import { Rig } from '../support/rig.js';
import { now } from '../support/signed-documents.js';

export const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
export const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** Signs with node:crypto alone, so that no test checks `jose` against itself. */
export class IssuerKey {
  private readonly pair;

  constructor(
    readonly kid: string | undefined,
    readonly alg: 'ES256' | 'RS256' | 'EdDSA' = 'ES256',
    modulusLength = 2048,
  ) {
    if (alg === 'RS256') this.pair = newKeyPair('rsa', { modulusLength });
    else this.pair = alg === 'EdDSA' ? newKeyPair('ed25519') : newKeyPair('ec', { namedCurve: 'P-256' });
  }

  get jwk() {
    return { ...this.pair.publicKey.export({ format: 'jwk' }), kid: this.kid };
  }

  sign(claims, header = {}) {
    const signed = `${encoded({ alg: this.alg, kid: this.kid, ...header })}.${encoded(claims)}`;
    const key = { key: this.pair.privateKey, dsaEncoding: 'ieee-p1363' } as const;
    return `${signed}.${sign(this.alg === 'EdDSA' ? null : 'sha256', Buffer.from(signed), key).toString('base64url')}`;
  }
}

/** Publishes metadata and a key set on loopback. */
export class MockIssuer {
  url = '';
  keys = [new IssuerKey('first')];
  metadataPath = '/.well-known/openid-configuration';
  metadata = {};
  down = false;
  /** Every attempt to get the keys starts with a request for OpenID metadata. */
  fetches = 0;

  static async start() {
    const issuer = new MockIssuer();
    issuer.url = await serve(({ url }, response) => {
      if (url === '/.well-known/openid-configuration') issuer.fetches += 1;
      const body = {
        [issuer.metadataPath]: { issuer: issuer.url, jwks_uri: `${issuer.url}/keys`, ...issuer.metadata },
        '/keys': { keys: issuer.keys.map(({ jwk }) => jwk) },
      }[url];
      response.writeHead(issuer.down ? 502 : body ? 200 : 404).end(JSON.stringify(body));
    });
    return issuer;
  }

  token(claims = {}, key = this.keys[0]!, header = {}) {
    return key.sign({ iss: this.url, aud: 'worker', sub: 'ada', exp: now() + 86_400, ...claims }, header);
  }
}

export async function startWithIssuer(edit?: (config, rig: Rig, issuer: MockIssuer) => unknown) {
  const issuer = await MockIssuer.start();
  const rig = await Rig.start((config, rig) => {
    config.issuers = { corp: { issuer: issuer.url, audience: 'worker', name: '{sub}.corp.aint' } };
    config.actors['*.corp.aint'] = { relation: { intents: ['*'] } };
    config.policy.intents = { work: {}, docs: { required_posture: '#00000' } };
    config.policy.routes = ['work', 'docs'].map((action) => ({ path: `/${action}`, action }));
    edit?.(config, rig, issuer);
  });
  const work = (token = issuer.token()) => rig.send('POST', '/work', bearer(token), '{}');
  return { rig, issuer, work };
}
