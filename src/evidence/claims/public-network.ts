import { Resolver } from 'node:dns/promises';
import { isIP } from 'node:net';
import { Client } from 'undici';
import { readCapped } from '../../core/read-capped.js';
import { isPublicAddress } from './public-address.js';

const LARGEST_ANSWER_BYTES = 256 * 1024;
const MOST_REDIRECTS = 3;

/** What the gateway takes the Internet to be. Only code can change it: no config opens a private address to callers. */
export interface NetworkSettings {
  dnsServers?: string[];
  ca?: string;
  /** The port that stands for 443. */
  httpsPort: number;
  isPublic: (address: string) => boolean;
  timeoutMilliseconds: number;
}

export const PUBLIC_INTERNET: NetworkSettings = {
  httpsPort: 443,
  isPublic: isPublicAddress,
  timeoutMilliseconds: 8000,
};

/** One verification's reach into the network, at addresses that a caller chose. All of it shares one deadline. */
export class PublicNetwork {
  private readonly resolver = new Resolver({ timeout: 2000, tries: 2 });
  private readonly deadline: AbortSignal;

  constructor(private readonly settings: NetworkSettings) {
    if (settings.dnsServers) this.resolver.setServers(settings.dnsServers);
    this.deadline = AbortSignal.timeout(settings.timeoutMilliseconds);
    this.deadline.addEventListener('abort', () => {
      this.resolver.cancel();
    });
  }

  async txt(name: string): Promise<string[]> {
    return (await this.resolver.resolveTxt(name)).map((pieces) => pieces.join(''));
  }

  /** The text at a URL, and the URL at which it was found. Each redirect is checked as the first address was. */
  async get(start: URL): Promise<{ text: string; url: URL }> {
    let url = start;
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects += 1) {
      const { status, location, text } = await this.getOnce(url);
      if (status === 200) return { text, url };
      if (![301, 302, 303, 307, 308].includes(status) || typeof location !== 'string')
        throw new Error(`the answer was ${status}`);
      url = new URL(location, url);
    }
    throw new Error('too many redirects');
  }

  private async getOnce(url: URL): Promise<{ status: number; location: unknown; text: string }> {
    if (url.protocol !== 'https:' || url.port !== '' || url.username || url.password)
      throw new Error('not a plain https URL');
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const address = await this.publicAddressOf(host);
    // The connection goes to the very address that was checked, so a second DNS answer cannot move it.
    const client = new Client(`https://${isIP(address) === 6 ? `[${address}]` : address}:${this.settings.httpsPort}`, {
      // A request's own signal is not heard until the handshake is over.
      connect: { ca: this.settings.ca, rejectUnauthorized: true, signal: this.deadline },
    });
    try {
      // The certificate is checked against the name in the Host header.
      const headers = { host: url.host, 'user-agent': 'cortexgate' };
      const answer = await client.request({
        method: 'GET',
        path: url.pathname + url.search,
        headers,
        signal: this.deadline,
      });
      const text = (await readCapped(answer.body, LARGEST_ANSWER_BYTES)).toString();
      return { status: answer.statusCode, location: answer.headers.location, text };
    } finally {
      await client.destroy();
    }
  }

  private async publicAddressOf(host: string): Promise<string> {
    this.deadline.throwIfAborted();
    const lookUps = isIP(host)
      ? [Promise.resolve([host])]
      : [this.resolver.resolve4(host), this.resolver.resolve6(host)];
    const addresses = (await Promise.all(lookUps.map((lookUp) => lookUp.catch(() => [])))).flat();
    const [first] = addresses;
    if (first === undefined || !addresses.every(this.settings.isPublic))
      throw new Error('the host has no address, or one that is not public');
    return first;
  }
}
