import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { rootCertificates } from 'node:tls';
import type { KeyPair } from '../client/key-pairs.js';
import { keyFileBeside, namesWithDocuments } from '../client/key-location.js';
import { Connection, Transport, type TransportOptions } from '../client/transport.js';
import type { ConfigKeys } from '../config/config-keys.js';
import { formatAddress } from '../config/values.js';
import { readTextFile } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';
import { type Name, requireName } from '../core/names.js';
import { readIdentityBeside, readKeyFile } from '../proof/key-file.js';
import { configKeys } from './load-config.js';
import { type RemoteOptions, type Role, VARIABLES } from './options.js';

const LOOPBACK_FOR: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

function addressIn(config: ConfigKeys, role: Role): Pick<TransportOptions, 'url' | 'ca'> {
  const { host, port } = config.get(role === 'caller' ? 'listen' : 'admin');
  if (port === 0) throw new InputError(`${config.file} leaves the port to the system: give --url`);
  const local = formatAddress({ host: LOOPBACK_FOR[host] ?? host, port });
  const tls = config.get(role === 'caller' ? 'tls' : 'admin_tls');
  if (!tls) return { url: `http://${local}` };
  const publicUrl = role === 'caller' ? config.get('public_url') : undefined;
  const certificate = readCaCertificate(resolve(dirname(config.file), tls.cert));
  return { url: publicUrl ?? `https://${local}`, ca: [...rootCertificates, certificate] };
}

/** Refuses to choose among several callers, and never signs as a caller with an operator's key. */
function defaultKeyFile(config: ConfigKeys, role: Role): string {
  const { file } = config;
  const operators = config.names('operators');
  const noCallers = [config.get('name'), ...operators];
  const known = role === 'caller' ? new Set([...config.names('actors'), ...namesWithDocuments(file)]) : [];
  const names = role === 'operator' ? operators : [...known].filter((name) => !noCallers.includes(name));
  const withKey = (candidates: Iterable<Name>): Name[] =>
    [...candidates].filter((name) => existsSync(keyFileBeside(file, name)));
  const available = withKey(names);
  const asOwner = role === 'operator' && available.length === 0;
  const [first, ...others] = asOwner ? withKey(config.names('owners')) : available;
  if (!first) {
    const add = `cortexgate actors add ${role === 'operator' ? 'NAME.saint --operator' : 'NAME'}`;
    throw new InputError(`no ${role} has a key in keys/ beside ${file}: give --key FILE, or make one with ${add}`);
  }
  if ((role === 'caller' || asOwner) && others.length > 0) {
    throw new InputError(`say who signs, with --as and one of ${[first, ...others].slice(0, 10).join(', ')}`);
  }
  return keyFileBeside(file, first);
}

/** A command such as `connect` can outlive an identity document, so that is read again for each request. */
function readSigningKey(file: string): KeyPair {
  const pair = readKeyFile(file);
  return {
    ...pair,
    get identity() {
      return readIdentityBeside(file, pair);
    },
  };
}

function readCaCertificate(file: string): string {
  const pem = readTextFile(file);
  try {
    new X509Certificate(pem);
  } catch {
    throw new InputError(`${file} holds no PEM certificate`);
  }
  return pem;
}

/** Connects without a key, for open routes. */
export function connectUnsigned(flags: RemoteOptions, role: Role = 'caller'): Connection {
  const given = flags.url ?? (process.env[VARIABLES[role].url] || undefined);
  if (given === undefined && !existsSync(flags.config))
    throw new InputError(`there is no ${flags.config}: give --config FILE, or --url`);
  const { url, ca } = given === undefined ? addressIn(configKeys(flags.config), role) : { url: given };
  return new Connection({ url, ca: flags.ca === undefined ? ca : readCaCertificate(flags.ca) });
}

/**
 * Reads the config only for values that no flag gives. With --url, the gateway's name defaults to `recipient`. `signer`
 * replaces the key that the flags name.
 */
export function connect(flags: RemoteOptions, role: Role, recipient?: Name, signer?: KeyPair): Transport {
  const given = (flag: 'url' | 'key'): string | undefined =>
    flags[flag] ?? (process.env[VARIABLES[role][flag]] || undefined);
  const options = { ...flags, url: given('url'), key: given('key') };
  let loaded: ConfigKeys | undefined;
  const config = (flag: string): ConfigKeys => {
    if (existsSync(options.config)) return (loaded ??= configKeys(options.config));
    throw new InputError(`there is no ${options.config}: give --config FILE, or ${flag}`);
  };
  const gatewayName = (): Name => {
    if (options.url === undefined || recipient === undefined) return config('--gateway NAME').get('name');
    const served = existsSync(options.config) ? config('').get('also_serves') : [];
    return served.includes('*') || served.includes(recipient) ? config('').get('name') : recipient;
  };
  const { url, ca } =
    options.url === undefined ? addressIn(config('--url, --key and --gateway'), role) : { url: options.url };
  const keyFile = (): string =>
    options.as === undefined
      ? (options.key ?? defaultKeyFile(config('--key FILE'), role))
      : keyFileBeside(options.config, requireName(options.as));
  return new Transport({
    url,
    key: signer ?? readSigningKey(keyFile()),
    challenge: options.challenge,
    gateway: options.gateway ?? gatewayName(),
    ca: options.ca === undefined ? ca : readCaCertificate(options.ca),
    timeout: role === 'operator' ? 60 : undefined,
  });
}
