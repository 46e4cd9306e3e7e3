import { X509Certificate } from 'node:crypto';
import type { ConnectionOptions } from 'node:tls';
import { Agent } from 'undici';
import { isLoopback } from '../../config/outbound-schema.js';

const WILDCARDS = new Map([
  ['0.0.0.0', '127.0.0.1'],
  ['[::]', '[::1]'],
]);

/** The origin at which this process reaches a listener of its own. */
export function withLoopbackHost(listenerUrl: string): string {
  const url = new URL(listenerUrl);
  url.hostname = WILDCARDS.get(url.hostname) ?? url.hostname;
  return url.origin;
}

/** Whether a peer's URL plainly names one of this process's listeners. */
export function namesListener(peerUrl: URL, listenerUrl: string): boolean {
  const listener = new URL(listenerUrl);
  const isLocal = ({ hostname }: URL): boolean => WILDCARDS.has(hostname) || isLoopback(hostname.replace(/[[\]]/g, ''));
  const sameHost = peerUrl.hostname === listener.hostname || (isLocal(peerUrl) && isLocal(listener));
  return sameHost && peerUrl.port === listener.port;
}

/** The gateway's certificate is for its public name and not for loopback, so it is recognised by its fingerprint. */
export function ownDispatcher(cert: string | undefined): Agent {
  if (cert === undefined) return new Agent();
  const { fingerprint256 } = new X509Certificate(cert);
  const pinned: ConnectionOptions & { allowPartialTrustChain: boolean } = {
    ca: cert,
    allowPartialTrustChain: true,
    checkServerIdentity: (_host, shown) =>
      shown.fingerprint256 === fingerprint256 ? undefined : new Error("the certificate is not this gateway's"),
  };
  return new Agent({ connect: pinned });
}
