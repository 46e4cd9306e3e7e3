import { BlockList, isIP } from 'node:net';
import { InputError } from '../core/input-error.js';

type Environment = Record<string, string | undefined>;

/** Read like `NO_PROXY`. A connection to an unspecified address also stays on this machine. */
const THIS_MACHINE = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::'];

/** The lower-case variable comes first, as in curl. */
function variable(environment: Environment, name: string): string {
  return (environment[name.toLowerCase()] || environment[name] || '').trim();
}

function isInRange(address: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const familyOf = (text: string): 'ipv4' | 'ipv6' => (isIP(text) === 4 ? 'ipv4' : 'ipv6');
  const maxBits = isIP(network) === 4 ? 32 : 128;
  const prefix = Number(bits ?? maxBits);
  if (isIP(network) === 0 || prefix > maxBits) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, familyOf(network));
  return list.check(address, familyOf(address));
}

function plainHost(host: string): string {
  return host.replace(/[[\]]|^\*?\.|\.$/g, '');
}

/** An entry is `*`, a domain with its subdomains, an address or a CIDR range. A port may follow a domain or an address. */
function matches(url: URL, entry: string): boolean {
  if (entry === '*') return true;
  const [, written = entry, port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== portOf(url)) return false;
  const [host, pattern] = [plainHost(url.hostname), plainHost(written)];
  return isIP(host) ? isInRange(host, pattern) : `.${host}`.endsWith(`.${pattern}`);
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}

/**
 * The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for a URL, or nothing for a direct connection.
 * Throws an `InputError` if that proxy's address is invalid, so that a mistake never sends a call round the proxy.
 */
export function proxyFor(url: URL, environment: Environment = process.env): URL | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = variable(environment, name);
  if (address === '') return undefined;
  const exempt =
    variable(environment, 'NO_PROXY')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if ([...THIS_MACHINE, ...exempt].some((entry) => matches(url, entry))) return undefined;
  const proxy = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (proxy?.protocol === 'http:' || proxy?.protocol === 'https:') return proxy;
  // The value is not shown, since it may hold a password.
  throw new InputError(`${name} must be an http or https URL, as in http://proxy.example:3128`);
}
