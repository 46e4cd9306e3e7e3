import { Refusal } from '../../core/refusal.js';
import { type KeySet, keySetOf } from './verify-token.js';

const MILLISECONDS = {
  /** Keys of this age are fetched again, which bounds how long a key outlives its withdrawal. */
  refresh: 5 * 60_000,
  /** While the issuer is down, its last keys count for this long after they were fetched. */
  maxAge: 60 * 60_000,
  /** Anyone can send a token with an unknown key, so at most one fetch in this time is for such tokens or a retry. */
  pause: 5000,
};

/** A clock that was set back gives a negative difference, which must not keep keys for longer. */
function since(time: number): number {
  return Math.abs(Date.now() - time);
}

/** The keys that an issuer publishes. They are fetched when a token first needs them, by one request at a time. */
export class RemoteKeySet {
  private last: { keys: KeySet; fetchedAt: number } | undefined;
  private failure: { cause: unknown } | undefined;
  private fetching: Promise<void> | undefined;
  private pausedAt = -Infinity;

  constructor(
    private readonly fetchText: () => Promise<string>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Returns the same object for as long as the keys are the same. Throws `unavailable` if there are none to believe. */
  async current(): Promise<KeySet> {
    if (this.last && since(this.last.fetchedAt) < MILLISECONDS.refresh) return this.last.keys;
    const fetched = this.failure ? this.fetchUnlessPaused() : this.fetch();
    // Once the issuer is known to be down, requests that the last keys can serve do not wait for it.
    if (!this.failure || !this.believed()) await fetched;
    const keys = this.believed();
    if (!keys) throw this.unavailable();
    return keys;
  }

  /** For a token that no current key verifies, since the issuer may have a new one. Throws `unavailable` if it is down. */
  async latest(): Promise<KeySet> {
    await this.fetchUnlessPaused();
    if (this.failure) throw this.unavailable();
    return this.current();
  }

  private believed(): KeySet | undefined {
    return this.last && since(this.last.fetchedAt) < MILLISECONDS.maxAge ? this.last.keys : undefined;
  }

  private unavailable(): Refusal {
    return new Refusal('unavailable', "The keys of this token's issuer cannot be fetched just now. Retry shortly.", {
      retryAfter: MILLISECONDS.pause / 1000,
      cause: this.failure?.cause,
    });
  }

  private async fetchUnlessPaused(): Promise<void> {
    if (this.fetching ?? since(this.pausedAt) < MILLISECONDS.pause) return this.fetching;
    this.pausedAt = Date.now();
    return this.fetch();
  }

  private fetch(): Promise<void> {
    return (this.fetching ??= this.load().finally(() => (this.fetching = undefined)));
  }

  private async load(): Promise<void> {
    try {
      const text = await this.fetchText();
      this.last = { keys: this.last?.keys.text === text ? this.last.keys : keySetOf(text), fetchedAt: Date.now() };
      this.failure = undefined;
    } catch (cause) {
      this.failure = { cause };
      this.pausedAt = Date.now();
      this.onError(cause);
    }
  }
}
