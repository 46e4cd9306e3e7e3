import { InputError } from '../../core/input-error.js';
import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';
import { ProxyError } from '../../network/connector.js';
import { GistReader } from './gist-reader.js';
import { type NetworkSettings, PublicNetwork } from './public-network.js';
import type { Verification, VerificationChannel } from './records.js';

const MAX_CONCURRENT = 8;

/** Where a claimant has published its text. `read` returns the texts there, and the domain or account that controls them. */
interface TextSource {
  description: string;
  read(network: PublicNetwork, gists: GistReader): Promise<{ texts: string[]; controls: string }>;
}

function domainIn(evidence: string): string {
  const url = URL.parse(evidence.includes('://') ? evidence : `https://${evidence}`);
  const domain = url?.protocol === 'https:' && url.port === '' ? url.hostname.replace(/^_ainternet\.|\.$/g, '') : '';
  if (/^(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*$/.test(domain) && domain.length <= 240) return domain;
  throw new Refusal(
    'bad_request',
    `${quoted(evidence)} is not a domain. Give one such as example.org, without a port.`,
  );
}

const SOURCES: Record<VerificationChannel, (evidence: string) => TextSource> = {
  dns(evidence) {
    const domain = domainIn(evidence);
    return {
      description: `a TXT record at _ainternet.${domain}`,
      read: async (network) => ({ texts: await network.txt(`_ainternet.${domain}`), controls: domain }),
    };
  },
  https(evidence) {
    const start = new URL(`https://${domainIn(evidence)}/.well-known/ainternet.txt`);
    return {
      description: start.href,
      read: async (network) => ({ texts: [await network.get(start)], controls: start.origin }),
    };
  },
  github(evidence) {
    const id = /^https:\/\/gist\.github(?:usercontent)?\.com\/(?:[\w-]+\/)?([0-9a-f]{5,64})(?:[/#?].*)?$/i.exec(
      evidence,
    )?.[1];
    if (id === undefined)
      throw new Refusal('bad_request', 'Give the address of a gist, as in https://gist.github.com/ACCOUNT/ID.');
    return {
      description: `the gist ${id}`,
      read: (network, gists) => gists.read(network, id),
    };
  },
};

/** Looks for a claim's text where the claimant says that it is published. */
export class ClaimVerifier {
  private readonly gists = new GistReader();
  private running = 0;

  constructor(private readonly settings: NetworkSettings) {}

  /** Every failure of a host that the caller chose gets the same message, so that this cannot be used to map a network. */
  async verify(channel: VerificationChannel, evidence: string, text: string): Promise<Verification> {
    const source = SOURCES[channel](evidence.trim());
    if (this.running >= MAX_CONCURRENT)
      throw new Refusal('unavailable', 'Too many verifications are under way. Retry shortly.', { retryAfter: 5 });
    this.running += 1;
    try {
      const { texts, controls } = await source.read(new PublicNetwork(this.settings), this.gists);
      if (texts.some((found) => found.split(/[\s"']+/).includes(text))) return { channel, controls, at: Date.now() };
      throw new Error('the text is not there');
    } catch (cause) {
      if (cause instanceof Refusal) throw cause;
      // An `InputError` here is an invalid proxy variable.
      if (cause instanceof ProxyError || cause instanceof InputError) {
        const reason = `The gateway cannot reach ${source.description} through its proxy. Its log has the cause.`;
        throw new Refusal('unavailable', reason, { retryAfter: 60, cause });
      }
      const advice = `Publish ${text} there, at a public address, and try again.`;
      throw new Refusal('denied', `The text was not found in ${source.description}. ${advice}`, { cause });
    } finally {
      this.running -= 1;
    }
  }
}
