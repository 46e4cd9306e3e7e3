import { InputError } from '../../core/input-error.js';

/** libpq's modes, as the modes to give the driver in turn. The driver cannot fall back by itself. */
const ATTEMPTS_BY_MODE = new Map([
  ['disable', ['disable']],
  ['allow', ['disable', 'require']],
  ['prefer', ['require', 'disable']],
  ['require', ['require']],
  ['verify-ca', ['verify-ca']],
  ['verify-full', ['verify-full']],
]);

const TLS_OPTIONS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey'];

function optionsOf(url: string): Record<string, string | undefined> {
  return Object.fromEntries(new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]));
}

function requireOneHost(url: string): void {
  const hosts = /^[^/]*\/\/(?:.*@)?([^/?#]*)/.exec(url)?.[1];
  const { host, port } = optionsOf(url);
  if ([hosts, host, port].some((list) => list?.includes(',')))
    throw new InputError('store: the URL lists several hosts. Give one address that always leads to the primary');
}

/** The URL without its credentials or options. Throws if the URL cannot be used. */
export function redactUrl(url: string): string {
  requireOneHost(url);
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  // A password with a bare / ? or # in it is read as a port and a path, and would be shown as those.
  if (!parsed || `${parsed.pathname}${parsed.search}${parsed.hash}`.includes('@'))
    throw new InputError('store: the URL cannot be read. Percent-encode any @ / ? # in its user name and password');
  return `postgres://${parsed.host}${parsed.pathname}`;
}

/** The driver takes the last value of an option, so the URL as it was written need not be encoded again. */
function withOptions(url: string, options: Record<string, string>): string {
  const base = url.replace(/#.*/s, '');
  return `${base}${base.includes('?') ? '&' : '?'}${new URLSearchParams(options).toString()}`;
}

/** The URLs to give the driver in turn, so that `sslmode` and the `PGSSL*` variables mean what they mean to libpq. */
export function urlsToTry(url: string, environment: Record<string, string | undefined> = process.env): string[] {
  const written = optionsOf(url);
  const tls: Record<string, string> = {};
  for (const name of TLS_OPTIONS) {
    const value = written[name] || environment[`PG${name.toUpperCase()}`];
    if (value) tls[name] = value;
  }
  // These are the driver's own spellings, which libpq does not have.
  if (tls.sslmode === 'no-verify' || (written.ssl && !written.sslmode)) return [url];

  const asksForTls =
    Object.keys(tls).length > 0 || (written.sslnegotiation ?? environment.PGSSLNEGOTIATION) === 'direct';
  const attempts = ATTEMPTS_BY_MODE.get(tls.sslmode ?? (asksForTls ? 'verify-full' : 'allow'));
  if (!attempts) throw new InputError(`sslmode must be one of ${[...ATTEMPTS_BY_MODE.keys()].join(', ')}`);
  // Anyone can get a certificate from a public authority, so with those the host's name must be checked too. And the
  // driver cannot insist on channel binding, so the certificate must prove the server in its place.
  const publicAuthorities = tls.sslrootcert === 'system' || (tls.sslmode === 'verify-ca' && !tls.sslrootcert);
  if (tls.sslrootcert === 'system') tls.sslrootcert = '';
  const mustVerify = publicAuthorities || written.channel_binding === 'require';
  const modes = mustVerify
    ? [tls.sslrootcert && tls.sslmode !== 'verify-full' ? 'verify-ca' : 'verify-full']
    : attempts;
  return modes.map((sslmode) => withOptions(url, { ...tls, sslmode, uselibpqcompat: 'true' }));
}
