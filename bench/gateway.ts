import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { receiptsFolder } from '../src/receipts/segments.js';
import { configYaml, type Setup } from './cast.js';
import { type Child, inRepository, type Lab } from './lab.js';

/** The built gateway, run by `cortexgate serve`. */
export class Gateway {
  private constructor(
    readonly child: Child,
    readonly configFile: string,
    readonly url: string,
    private readonly adminUrl: string,
    /** From the spawn to its `ready` line, which it writes once both ports listen. */
    readonly startMilliseconds: number,
  ) {}

  /** `probed` adds `servers/probe.ts` to the process, without which it cannot tell its `decisions`. */
  static async start(lab: Lab, upstream: string, setup: Setup, { probed }: { probed: boolean }): Promise<Gateway> {
    const configFile = join(lab.folder('gateway'), 'cortexgate.yaml');
    writeFileSync(configFile, configYaml(upstream, setup), { flush: true });
    const probe = probed ? ['--import', pathToFileURL(lab.script('probe')).href] : [];
    const words = [process.execPath, ...probe, inRepository('dist/cli/main.js'), 'serve', '--config', configFile];
    const spawnedAt = performance.now();
    const child = lab.spawn('the gateway', words, { ipc: probed });
    const { url, adminUrl } = JSON.parse(await child.line('"msg":"ready"')) as { url: string; adminUrl: string };
    return new Gateway(child, configFile, url, adminUrl, performance.now() - spawnedAt);
  }

  /** The seconds that each decision took, since the last call. */
  decisions(): Promise<Float32Array> {
    return this.child.ask('decisions');
  }

  /** Hits in the decision cache so far, from the gateway's metrics. */
  async cacheHits(): Promise<number> {
    const metrics = await (await fetch(`${this.adminUrl}/metrics`)).text();
    return Number(/^cortexgate_decision_cache_requests_total\{result="hit"\} (\S+)/m.exec(metrics)?.[1]);
  }

  /** The number of the last receipt on disk. */
  receipts(): number {
    const folder = receiptsFolder(join(dirname(this.configFile), 'state'));
    const lastIn = (file: string): number => {
      const bytes = readFileSync(join(folder, file));
      const at = bytes.lastIndexOf('{"seq":');
      return at < 0 ? 0 : Number(/\d+/.exec(bytes.toString('utf8', at, at + 32))?.[0]);
    };
    return Math.max(0, ...readdirSync(folder).map(lastIn));
  }
}
