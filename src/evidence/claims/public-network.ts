import { Resolver } from 'node:dns/promises';
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { Client } from 'undici';
import { readCapped } from '../../core/read-capped.js';
import { connector } from '../../network/connector.js';
import { proxyFor } from '../../network/proxy-settings.js';
import { isPublicAddress } from './public-address.js';

const MAX_RESPONSE_BYTES = 256 * 1024;
const MAX_REDIRECTS = 3;
export const GITHUB_API_HOST = 'api.github.com';

interface Page {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

/** A server responded with neither the page nor a redirect. */
export class StatusError extends Error {
  constructor(readonly page: Page) {
    super(`the answer was ${page.status}`);
  }
}

/** Only code can change these settings, so no config can open a private address to callers. */
export interface NetworkSettings {
  dnsServers?: string[];
  ca?: string;
  httpsPort: number;
  isPublic: (address: string) => boolean;
  timeoutMilliseconds: number;
}

export const PUBLIC_INTERNET: NetworkSettings = {
  httpsPort: 443,
  isPublic: isPublicAddress,
  timeoutMilliseconds: 8000,
};

/** The DNS and HTTPS requests of one verification, to hosts that a caller chose. They share one deadline. */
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

  /** Returns the text at a URL. The target of each redirect is checked like the first URL. */
  async get(start: URL): Promise<string> {
    let url = start;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects += 1) {
      const page = await this.getOnce(url);
      const { status, headers, text } = page;
      if (status === 200) return text;
      if (![301, 302, 303, 307, 308].includes(status) || typeof headers.location !== 'string')
        throw new StatusError(page);
      url = new URL(headers.location, url);
    }
    throw new Error('too many redirects');
  }

  private async getOnce(url: URL): Promise<Page> {
    if (url.protocol !== 'https:' || url.port !== '' || url.username || url.password)
      throw new Error('not a plain https URL');
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const proxy = proxyFor(url);
    // The connection or the tunnel goes to the address that was checked, so that DNS rebinding cannot redirect it. No
    // caller controls GitHub's name, so a proxy may resolve that: many allow only names, on networks without public DNS.
    const address = proxy && host === GITHUB_API_HOST ? host : await this.publicAddressOf(host);
    const client = new Client(`https://${isIP(address) === 6 ? `[${address}]` : address}:${this.settings.httpsPort}`, {
      // undici ignores a request's own signal until the handshake is over.
      connect: connector({ ca: this.settings.ca, rejectUnauthorized: true, signal: this.deadline }, () => proxy),
    });
    try {
      // The certificate is checked against the name in the Host header.
      const headers = { host: url.host, 'user-agent': 'cortexgate' };
      const response = await client.request({
        method: 'GET',
        path: url.pathname + url.search,
        headers,
        signal: this.deadline,
      });
      const text = (await readCapped(response.body, MAX_RESPONSE_BYTES)).toString();
      return { status: response.statusCode, headers: response.headers, text };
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
