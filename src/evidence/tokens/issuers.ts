import type { Snapshot } from '../../config/snapshot.js';
import type { Log } from '../../telemetry/log.js';
import type { TokenVerifier, VerifiedToken } from './token-verifier.js';

/** The issuers of bearer tokens. Their code, and `jose` with it, is loaded when the first token is to be verified. */
export class Issuers {
  private verifier: Promise<TokenVerifier> | undefined;

  constructor(private readonly log: Log) {}

  /** Returns nothing for a token that names no listed issuer. Throws a `Refusal` for one that does, and is not valid. */
  async verify(snapshot: Snapshot, token: string): Promise<VerifiedToken | undefined> {
    this.verifier ??= import('./token-verifier.js').then(
      ({ TokenVerifier }) =>
        new TokenVerifier((issuer, err) => {
          this.log.warn({ issuer, err }, "an issuer's keys could not be fetched");
        }),
    );
    return (await this.verifier).verify(snapshot, token);
  }

  async close(): Promise<void> {
    await (await this.verifier)?.close();
  }
}
