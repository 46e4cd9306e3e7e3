import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { causeOf, messageOf } from '../core/input-error.js';
import { identityFileBeside } from '../proof/key-file.js';
import { loadKeySets } from './key-set-files.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

export interface Pems {
  ca?: string;
  cert?: string;
  key?: string;
}

export interface Certificates {
  listener?: Pems;
  admin?: Pems;
  upstream?: Pems;
  /** The text of each issuer's key set that is a file, by the issuer's label. */
  keySets: Record<string, string>;
  /** The files that the config refers to. A change to any of them triggers a reload. */
  files: string[];
}

/** Each file that the config names is added to `files`, whether it can be read or not. */
export function loadCertificates(config: Config, folder: string, report: Report, files: string[]): Certificates {
  if (config.outbound?.key !== undefined)
    files.push(resolve(folder, config.outbound.key), resolve(folder, identityFileBeside(config.outbound.key)));

  function load(section: 'tls' | 'admin_tls' | 'upstream_tls'): Pems | undefined {
    const paths: Pems | undefined = config[section];
    if (!paths) return undefined;
    const pems: Pems = {};
    for (const part of ['ca', 'cert', 'key'] as const) {
      if (paths[part] === undefined) continue;
      const file = resolve(folder, paths[part]);
      files.push(file);
      try {
        pems[part] = readFileSync(file, 'utf8');
      } catch (error) {
        report([section, part], `cannot read ${file}: ${causeOf(error)}`);
        return undefined;
      }
    }
    if (!pems.cert !== !pems.key || (paths.cert && !pems.cert))
      report([section], 'needs both a certificate and its key');
    try {
      createSecureContext(pems);
      // A bad `ca` is ignored by the line above, and would show only as an unreachable upstream.
      if (pems.ca !== undefined) new X509Certificate(pems.ca);
    } catch (error) {
      report([section], `holds no usable PEM certificate and key (${messageOf(error)})`);
    }
    return pems;
  }

  const keySets = loadKeySets(config, folder, report, files);
  return { listener: load('tls'), admin: load('admin_tls'), upstream: load('upstream_tls'), keySets, files };
}
