import { once } from 'node:events';
import type { Dispatcher } from 'undici';
import { isProtectedUrl, type IssuerConfig } from '../../config/identity-schema.js';
import { readCapped } from '../../core/read-capped.js';
import { parseJson, quoted } from '../../core/text.js';

const TIMEOUT_SECONDS = 5;
const MAX_RESPONSE_BYTES = 1024 * 1024;

/** Follows no redirect. Returns nothing for a 4xx. */
async function get(dispatcher: Dispatcher, url: string, signal: AbortSignal): Promise<string | undefined> {
  const { origin, pathname, search } = new URL(url);
  const headers = { accept: 'application/json, application/jwk-set+json', 'user-agent': 'cortexgate' };
  const { statusCode, body } = await dispatcher.request({
    origin,
    path: pathname + search,
    method: 'GET',
    headers,
    signal,
  });
  const text = new TextDecoder().decode(await readCapped(body, MAX_RESPONSE_BYTES));
  if (statusCode === 200) return text;
  if (statusCode >= 400 && statusCode < 500 && statusCode !== 429) return undefined;
  throw new Error(`${origin}${pathname} answered ${statusCode}`);
}

/** Where OpenID Connect puts an issuer's metadata, and where RFC 8414 does. */
function metadataUrls(issuer: string): string[] {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, '');
  return [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ];
}

async function discover(dispatcher: Dispatcher, issuer: string, signal: AbortSignal): Promise<string> {
  for (const url of metadataUrls(issuer)) {
    const metadata = parseJson((await get(dispatcher, url, signal)) ?? '');
    if (!metadata) continue;
    const { issuer: named, jwks_uri: keys } = metadata as Record<string, unknown>;
    if (named !== issuer) throw new Error(`${url} is for the issuer ${quoted(String(named))}, not for ${issuer}`);
    // An issuer on another host must not direct the gateway to a plain port on this one.
    if (typeof keys !== 'string' || !isProtectedUrl(keys) || (/^https:/i.test(issuer) && !/^https:/i.test(keys)))
      throw new Error(`${url} has no jwks_uri that starts with https://`);
    return keys;
  }
  throw new Error(`${issuer} publishes no metadata: say where its keys are, with jwks`);
}

async function download(dispatcher: Dispatcher, { issuer, jwks }: IssuerConfig, signal: AbortSignal): Promise<string> {
  const text = await get(dispatcher, jwks ?? (await discover(dispatcher, issuer, signal)), signal);
  if (text === undefined) throw new Error('there is no key set at its URL');
  return text;
}

/** The text of an issuer's key set, from the URL in the config or else from the one that the issuer publishes. */
export function fetchKeySet(dispatcher: Dispatcher, issuer: IssuerConfig): Promise<string> {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  // undici ignores the signal while it is still connecting.
  return Promise.race([
    download(dispatcher, issuer, signal),
    once(signal, 'abort').then(() => Promise.reject(new Error(`it did not answer in ${TIMEOUT_SECONDS} s`))),
  ]);
}
