import type { RefusalCode } from '../../src/core/refusal.js';

const TIMEOUT_MILLISECONDS = 15_000;

export const GATEWAY = document.querySelector<HTMLMetaElement>('meta[name="cortexgate-gateway"]')?.content ?? '';

export interface BrowserKey {
  keyId: string;
  privateKey: CryptoKey;
}

export class ApiError extends Error {
  constructor(
    readonly code: RefusalCode | 'unreachable',
    reason: string,
  ) {
    super(reason);
  }
}

export function base64(bytes: ArrayBuffer): string {
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

/** Appends a query, without the empty parameters. */
export function withQuery(path: string, parameters: Record<string, string | number | undefined>): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '');
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()}`;
}

/** A bound RFC 9421 signature. Key ids and names hold nothing that a structured string would have to escape. */
async function sign(key: BrowserKey, method: string, url: URL, body?: string): Promise<Record<string, string>> {
  const encoder = new TextEncoder();
  const headers: Record<string, string> = {};
  if (body)
    headers['content-digest'] = `sha-256=:${base64(await crypto.subtle.digest('SHA-256', encoder.encode(body)))}:`;
  const covered = Object.entries({ '@method': method, '@path': url.pathname, '@query': url.search || '?', ...headers });
  const input = [
    `(${covered.map(([name]) => `"${name}"`).join(' ')})`,
    `created=${Math.floor(Date.now() / 1000)}`,
    `keyid="${key.keyId}"`,
    `nonce="${crypto.randomUUID()}"`,
    `tag="${GATEWAY}"`,
  ].join(';');
  const base = [...covered, ['@signature-params', input]].map(([name, value]) => `"${name}": ${value}`).join('\n');
  const signature = await crypto.subtle.sign('Ed25519', key.privateKey, encoder.encode(base));
  return { ...headers, 'signature-input': `sig1=${input}`, signature: `sig1=:${base64(signature)}:` };
}

/** One signed request to the admin API. `path` is what follows `/admin`. Throws an `ApiError` unless it succeeds. */
export async function callAdmin<T>(key: BrowserKey, method: string, path: string, data?: object): Promise<T> {
  const url = new URL(`/admin${path}`, location.origin);
  const body = data && JSON.stringify(data);
  const headers = { ...(await sign(key, method, url, body)), ...(data && { 'content-type': 'application/json' }) };
  return fetchJson(url, { method, headers, body });
}

export async function fetchJson<T>(url: URL | string, init: RequestInit = { method: 'GET' }): Promise<T> {
  let response: Response;
  let json: unknown;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
    response = await fetch(url, { ...init, signal, redirect: 'error' });
    json = await response.json();
  } catch {
    const caveat = init.method === 'GET' ? '' : ' It may or may not have done this.';
    throw new ApiError('unreachable', `The gateway does not answer.${caveat}`);
  }
  if (response.ok) return json as T;
  const { code, reason } = json as { code?: RefusalCode; reason?: string };
  throw new ApiError(code ?? 'unavailable', reason ?? `The gateway answered ${response.status}.`);
}

/** Whether the same request may succeed if it is simply sent again. */
export function isTransient(error: unknown): boolean {
  const lasting = ['not_found', 'not_yours', 'denied', 'bad_request', 'conflict', 'bad_proof'];
  return !(error instanceof ApiError && lasting.includes(error.code));
}
