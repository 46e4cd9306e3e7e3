import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Name } from '../core/names.js';
import { unixSeconds } from '../core/quantities.js';
import { FRESH_SECONDS, replayKeyOf, type Proof, type ReplayKey } from '../proof/prove.js';
import type { Committer } from '../receipts/committer.js';
import { sharedSecret } from './shared-secret.js';

const PREFIX = 'jis-challenge:v1:';
const RANDOM_LENGTH = 24;
const TAG_LENGTH = 32;

/** Nonces that the gateway issues. Each carries a MAC, so issuing one stores nothing and any replica can check it. */
export class Challenges {
  private readonly secret: () => Promise<Buffer>;

  constructor(committer: Committer) {
    this.secret = sharedSecret(committer, 'challenge');
  }

  issue(agent: Name): Promise<string> {
    return this.challengeOf(agent, randomBytes(RANDOM_LENGTH / 2).toString('hex'), unixSeconds());
  }

  /** The key to spend for C2, if the proof's nonce is a fresh challenge that was issued to its signer. */
  async replayKeyIn({ nonce, signer }: Proof): Promise<ReplayKey | undefined> {
    if (!nonce.startsWith(PREFIX)) return undefined;
    const [, random, issued] = /:([0-9a-f]{24})[0-9a-f]{32}:(\d{1,15})$/.exec(nonce) ?? [];
    const issuedAt = Number(issued);
    if (random === undefined || Math.abs(unixSeconds() - issuedAt) > FRESH_SECONDS) return undefined;
    const [given, expected] = [Buffer.from(nonce), Buffer.from(await this.challengeOf(signer.name, random, issuedAt))];
    const ours = given.length === expected.length && timingSafeEqual(given, expected);
    return ours ? replayKeyOf('challenge', given, issuedAt, signer.name) : undefined;
  }

  private async challengeOf(agent: Name, random: string, issuedAt: number): Promise<string> {
    const tag = createHmac('sha256', await this.secret())
      .update(`${agent}:${random}:${issuedAt}`)
      .digest('hex');
    return `${PREFIX}${agent}:${random}${tag.slice(0, TAG_LENGTH)}:${issuedAt}`;
  }
}
