import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { receiptsFolder } from '../src/receipts/segments.js';
import type { Child } from './child.js';
import { type ConfigOptions, configYaml } from './config.js';
import { type Harness, inRepository } from './harness.js';
import { DecisionMetrics } from './metrics.js';

/** The built gateway, run by `cortexgate serve`. */
export class Gateway {
  private constructor(
    private readonly harness: Harness,
    readonly child: Child,
    readonly configFile: string,
    readonly url: string,
    readonly adminUrl: string,
    /** The time from the spawn to the `ready` log line, which the gateway writes once both ports listen. */
    readonly startMilliseconds: number,
  ) {}

  static start(harness: Harness, upstream: string, options: ConfigOptions = {}): Promise<Gateway> {
    const configFile = join(harness.folder('gateway'), 'cortexgate.yaml');
    writeFileSync(configFile, configYaml(upstream, options), { flush: true });
    return Gateway.serve(harness, configFile);
  }

  private static async serve(harness: Harness, configFile: string): Promise<Gateway> {
    const argv = [process.execPath, inRepository('dist/cli/main.js'), 'serve', '--config', configFile];
    const spawnedAt = performance.now();
    const child = harness.spawn('the gateway', argv);
    const ready = JSON.parse(await child.waitForLine('"msg":"ready"')) as { url: string; adminUrl: string };
    return new Gateway(harness, child, configFile, ready.url, ready.adminUrl, performance.now() - spawnedAt);
  }

  get stateFolder(): string {
    return join(dirname(this.configFile), 'state');
  }

  /** Starts a new process on the config and state of this one, which must have stopped. */
  startAgain(): Promise<Gateway> {
    return Gateway.serve(this.harness, this.configFile);
  }

  async scrape(): Promise<DecisionMetrics> {
    return DecisionMetrics.parse(await (await fetch(`${this.adminUrl}/metrics`)).text());
  }

  /** Returns the sequence number of the last receipt on disk. */
  receiptCount(): number {
    const folder = receiptsFolder(this.stateFolder);
    const lastIn = (file: string): number => {
      const bytes = readFileSync(join(folder, file));
      const at = bytes.lastIndexOf('{"seq":');
      return at < 0 ? 0 : Number(/\d+/.exec(bytes.toString('utf8', at, at + 32))?.[0]);
    };
    return Math.max(0, ...readdirSync(folder).map(lastIn));
  }
}
