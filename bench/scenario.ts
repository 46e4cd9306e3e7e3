import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Name, requireName } from '../src/core/names.js';
import { type Expected, signPushes, type Workload } from '../src/load/workload.js';
import { keyPairOf } from '../src/proof/key-file.js';
import type { PublicKey } from '../src/proof/keys.js';

/** The gateway's config. Whatever it leaves out has its default: receipts, replay memory, metrics and logs are on. */
export interface BenchConfig {
  name: Name;
  upstream: string;
  listen: string;
  admin: string;
  actors: Record<string, { public_key: PublicKey; relation: object }>;
  policy: object;
}

/** Who sends what, under which config, and the verdict that each request must get. */
export interface Scenario {
  description: string;
  expected: Expected;
  /** Gives the file's path. The state folder is beside it. */
  writeConfig(folder: string, upstream: string): string;
  sign(count: number): Workload;
  /** Requests like the others, but signed with keys that the config does not have. */
  forge(count: number): Workload;
}

export function admittedPushes({ actors, bodyBytes }: { actors: number; bodyBytes: number }): Scenario {
  const recipient = requireName('worker.aint');
  const senders = Array.from({ length: actors }, (_, index) => keyPairOf(requireName(`caller-${index}.aint`)));
  const forgers = senders.slice(0, 1).map(({ name }) => keyPairOf(name));
  return {
    description: `admitted PUSHes of ${bodyBytes} bytes from ${actors} actors, each with its own bound RFC 9421 signature`,
    expected: { status: 200, decision: 'admit' },
    writeConfig(folder, upstream) {
      const config: BenchConfig = {
        name: recipient,
        upstream,
        listen: '127.0.0.1:0',
        admin: '127.0.0.1:0',
        actors: Object.fromEntries(senders.map(({ name, key }) => [name, { public_key: key, relation: {} }])),
        policy: { waive_timing: true },
      };
      const file = join(folder, 'cortexgate.json');
      writeFileSync(file, JSON.stringify(config));
      return file;
    },
    sign: (count) => signPushes({ senders, recipient, bodyBytes }, count),
    forge: (count) => signPushes({ senders: forgers, recipient, bodyBytes }, count),
  };
}
