import { LRUCache } from 'lru-cache';
import { Agent } from 'undici';
import type { IssuerConfig } from '../../config/identity-schema.js';
import type { Snapshot } from '../../config/snapshot.js';
import { issuerNamedBy } from '../../config/vouched-names.js';
import { connector } from '../../network/connector.js';
import { unverifiedToken } from '../../proof/bearer.js';
import type { Signer } from '../../proof/keys.js';
import { fetchKeySet } from './fetch-key-set.js';
import { RemoteKeySet } from './remote-key-set.js';
import { type KeySet, keySetOf, type TokenClaims, verifyToken } from './verify-token.js';

const MAX_CACHED = 10_000;
const MAX_CACHED_CHARACTERS = 16 * 1024 * 1024;

type KeySource = Pick<RemoteKeySet, 'current' | 'latest'>;

export interface VerifiedToken extends TokenClaims {
  signer: Signer;
}

interface CachedToken extends VerifiedToken {
  snapshot: Snapshot;
  source: KeySource;
  keys: KeySet;
}

/**
 * Verifies the tokens of the config's issuers. A token that verified is remembered until it expires, the config
 * changes or its issuer's keys do. The caller checks revocations.
 */
export class TokenVerifier {
  private readonly dispatcher = new Agent({ connect: connector() });
  private readonly verified = new LRUCache<string, CachedToken>({
    max: MAX_CACHED,
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: (_cached, token) => token.length,
  });
  /** By `iss`. A source outlives a reload that leaves its `jwks` alone, so a reload needs no issuer to be up. */
  private readonly sources = new Map<string, { jwks: string | undefined; source: KeySource }>();
  private snapshot: Snapshot | undefined;

  constructor(private readonly onError: (issuer: string, error: unknown) => void) {}

  /** Returns nothing for a token that names no listed issuer. Throws a `Refusal` for one that does, and is not valid. */
  async verify(snapshot: Snapshot, token: string): Promise<VerifiedToken | undefined> {
    // Entries refer to their snapshot, which may be large, so they are dropped with it.
    if (this.snapshot !== snapshot) this.verified.clear();
    this.snapshot = snapshot;
    const known = this.verified.get(token);
    if (known?.snapshot === snapshot && known.keys === (await known.source.current())) {
      const now = Date.now();
      if (known.notBefore <= now && now < known.expiresAt) return known;
    }

    const [label, entry] = issuerNamedBy(snapshot, token) ?? [];
    if (label === undefined || !entry) return undefined;
    const source = this.sourceOf(entry, snapshot.certificates.keySets[label]);
    const current = await source.current();
    let [keys, claims] = [current, await verifyToken(token, current, entry)];
    if (!claims && (keys = await source.latest()) !== current) claims = await verifyToken(token, keys, entry);
    if (!claims) throw unverifiedToken();
    const signer: Signer = { name: claims.name, key: `issuer:${entry.issuer}` };
    const cached = { ...claims, signer, snapshot, source, keys };
    this.verified.set(token, cached);
    return cached;
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
  }

  private sourceOf(entry: IssuerConfig, fileText: string | undefined): KeySource {
    const [jwks, known] = [fileText ?? entry.jwks, this.sources.get(entry.issuer)];
    if (known && known.jwks === jwks) return known.source;
    const source = fileText === undefined ? this.remoteSource(entry) : fixedSource(keySetOf(fileText));
    this.sources.set(entry.issuer, { jwks, source });
    return source;
  }

  private remoteSource(entry: IssuerConfig): KeySource {
    return new RemoteKeySet(() => fetchKeySet(this.dispatcher, entry), this.onError.bind(undefined, entry.issuer));
  }
}

function fixedSource(keys: KeySet): KeySource {
  return { current: () => Promise.resolve(keys), latest: () => Promise.resolve(keys) };
}
