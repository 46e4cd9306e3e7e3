import { z } from 'zod';
import { Refusal } from '../../core/refusal.js';
import { GITHUB_API_HOST, type PublicNetwork, StatusError } from './public-network.js';

/** What GitHub asks for when a response names no time. */
const DEFAULT_WAIT_SECONDS = 60;
/** GitHub counts requests by the hour. */
const MAX_WAIT_SECONDS = 3600;

const gistSchema = z.object({
  owner: z.object({ login: z.string().regex(/^[\w-]{1,64}$/) }),
  files: z.record(z.string(), z.object({ content: z.string().optional() }).nullable()),
});

/** The seconds that GitHub asks a client to wait, or nothing if the response is not about a rate limit. */
function waitIn({ page: { status, headers, text } }: StatusError): number | undefined {
  const usedUp = headers['x-ratelimit-remaining'] === '0';
  const saysSo = usedUp || headers['retry-after'] !== undefined || /rate limit/i.test(text);
  if (status !== 429 && !(status === 403 && saysSo)) return undefined;
  const untilReset = usedUp ? Number(headers['x-ratelimit-reset']) - Date.now() / 1000 : 0;
  const wait = [Number(headers['retry-after']), untilReset].find((seconds) => seconds > 0);
  return Math.min(wait ?? DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS);
}

/** Reads gists through GitHub's API. That names the owner, and has no comments, which anyone could write. */
export class GistReader {
  /** GitHub may ban an address that goes on asking while it is limited. */
  private limitedUntil = 0;

  /** Throws a `Refusal` where the fault is not the claimant's. */
  async read(network: PublicNetwork, id: string): Promise<{ texts: string[]; controls: string }> {
    if (Date.now() < this.limitedUntil) throw this.rateLimited();
    const text = await network.get(new URL(`https://${GITHUB_API_HOST}/gists/${id}`)).catch((error: unknown) => {
      throw (error instanceof StatusError && this.refusalFor(error)) || error;
    });
    const { owner, files } = gistSchema.parse(JSON.parse(text));
    return { texts: Object.values(files).map((file) => file?.content ?? ''), controls: owner.login };
  }

  private refusalFor(error: StatusError): Refusal | undefined {
    const wait = waitIn(error);
    if (wait !== undefined) {
      this.limitedUntil = Date.now() + wait * 1000;
      return this.rateLimited();
    }
    if (error.page.status < 500) return undefined;
    const reason = `GitHub answered ${error.page.status}, so the gist was not read. Try again in a minute.`;
    return new Refusal('unavailable', reason, { retryAfter: DEFAULT_WAIT_SECONDS, cause: error });
  }

  private rateLimited(): Refusal {
    const retryAfter = Math.max(1, Math.ceil((this.limitedUntil - Date.now()) / 1000));
    const moment = new Date(Math.ceil(this.limitedUntil / 1000) * 1000).toISOString().replace('.000', '');
    return new Refusal(
      'rate_limited',
      `This gateway has reached GitHub's rate limit, so the gist was not read. Try again in ${retryAfter} s, at ${moment}, or verify by DNS or HTTPS.`,
      { retryAfter },
    );
  }
}
