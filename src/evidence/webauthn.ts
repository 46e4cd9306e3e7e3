import type {
  AuthenticationResponseJSON,
  PublicKeyCredentialCreationOptionsJSON,
  RegistrationResponseJSON,
} from '@simplewebauthn/server';
import { sha256Hex } from '../core/hash.js';
import { messageOf } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { badRequest } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import type { PublicKey } from '../proof/keys.js';
import type { Committer } from '../receipts/committer.js';
import type { Passkey } from './passkeys.js';
import { sharedSecret } from './shared-secret.js';

const CHALLENGE_SECONDS = 300;

type Credential = Pick<Passkey, 'credentialId' | 'publicKey' | 'counter' | 'lastChallengeAt'>;

/**
 * The two WebAuthn ceremonies. A challenge is a short-lived token under a key that replicas share, so issuing one stores
 * nothing. The libraries are loaded on first use.
 */
export class WebAuthn {
  private readonly secret: () => Promise<Buffer>;

  constructor(committer: Committer) {
    this.secret = sharedSecret(committer, 'passkey');
  }

  async registrationOptions(
    gateway: Name,
    person: Name,
    origin: string,
    existing: readonly Passkey[],
  ): Promise<PublicKeyCredentialCreationOptionsJSON> {
    const { generateRegistrationOptions } = await import('@simplewebauthn/server');
    return generateRegistrationOptions({
      rpName: gateway,
      rpID: new URL(origin).hostname,
      userID: new Uint8Array(Buffer.from(sha256Hex(`${gateway} ${person}`), 'hex')),
      userName: `${person} at ${gateway}`,
      userDisplayName: `${person} at ${gateway}`,
      challenge: await this.challengeFor(`register ${person} ${origin}`),
      timeout: CHALLENGE_SECONDS * 1000,
      excludeCredentials: existing.map(({ credentialId }) => ({ id: credentialId })),
      authenticatorSelection: { residentKey: 'required', userVerification: 'required' },
    });
  }

  /** Throws a `Refusal` unless the response answers a challenge that `registrationOptions` gave this person. */
  async verifyRegistration(person: Name, origin: string, response: RegistrationResponseJSON): Promise<Credential> {
    const { verifyRegistrationResponse } = await import('@simplewebauthn/server');
    const { decodeAttestationObject, isoBase64URL } = await import('@simplewebauthn/server/helpers');
    let issuedAt = 0;
    try {
      // No attestation is asked for. To check one, the library would fetch the addresses in its certificates.
      const attestation = decodeAttestationObject(isoBase64URL.toBuffer(response.response.attestationObject));
      if (!['none', 'packed'].includes(attestation.get('fmt')) || attestation.get('attStmt').get('x5c'))
        throw new Error('it has an attestation, and none was asked for');
      const { registrationInfo } = await verifyRegistrationResponse({
        response,
        expectedOrigin: origin,
        expectedRPID: new URL(origin).hostname,
        expectedChallenge: async (given) => (issuedAt = await this.issuedAt(given, `register ${person} ${origin}`)) > 0,
      });
      if (!registrationInfo) throw new Error('its signature is wrong');
      const { id, publicKey, counter } = registrationInfo.credential;
      return { credentialId: id, publicKey: isoBase64URL.fromBuffer(publicKey), counter, lastChallengeAt: issuedAt };
    } catch (error) {
      throw badRequest(`The passkey was not added. Try again. The check said: ${quoted(messageOf(error), 160)}`);
    }
  }

  /** In base64url. It is for one browser key, so an answer to it can sign in no other. */
  async signInChallenge(browserKey: PublicKey): Promise<string> {
    return Buffer.from(await this.challengeFor(`sign in ${browserKey}`)).toString('base64url');
  }

  /** Returns what must be stored on the passkey, or nothing if the response is wrong, stale or used. */
  async verifySignIn(
    passkey: Passkey,
    browserKey: PublicKey,
    response: AuthenticationResponseJSON,
    consoleUrl: string | undefined,
  ): Promise<Pick<Passkey, 'counter' | 'lastChallengeAt'> | undefined> {
    const { verifyAuthenticationResponse } = await import('@simplewebauthn/server');
    const { credentialId: id, publicKey, counter, origin, lastChallengeAt } = passkey;
    let issuedAt = 0;
    const result = await verifyAuthenticationResponse({
      response,
      credential: { id, counter, publicKey: new Uint8Array(Buffer.from(publicKey, 'base64url')) },
      expectedOrigin: consoleUrl ? [origin, consoleUrl] : origin,
      expectedRPID: new URL(origin).hostname,
      expectedChallenge: async (given) =>
        (issuedAt = await this.issuedAt(given, `sign in ${browserKey}`)) > lastChallengeAt,
    }).catch(() => undefined);
    return result?.verified ? { counter: result.authenticationInfo.newCounter, lastChallengeAt: issuedAt } : undefined;
  }

  private async challengeFor(purpose: string): Promise<string> {
    const { SignJWT } = await import('jose');
    return new SignJWT({ at: Date.now() })
      .setProtectedHeader({ alg: 'HS256' })
      .setAudience(purpose)
      .setExpirationTime(Math.floor(Date.now() / 1000) + CHALLENGE_SECONDS)
      .sign(await this.secret());
  }

  /** When a challenge for this purpose was issued, in milliseconds. 0 if it is not one, or has expired. */
  private async issuedAt(challenge: string, purpose: string): Promise<number> {
    const { jwtVerify } = await import('jose');
    const checks = { audience: purpose, algorithms: ['HS256'], currentDate: new Date(Date.now()) };
    return jwtVerify<{ at: number }>(Buffer.from(challenge, 'base64url'), await this.secret(), checks).then(
      ({ payload }) => payload.at,
      () => 0,
    );
  }
}
