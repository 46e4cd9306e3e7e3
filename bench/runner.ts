import { messageOf } from '../src/core/input-error.js';
import type { Load } from '../src/tools/load/generator.js';
import { Tally } from '../src/tools/load/tally.js';
import { type PreparedRequest, signBeforehand, signedRequests, type Workload } from '../src/tools/load/workload.js';
import { DEFAULT_TRAFFIC } from './actors.js';
import { CONNECTIONS } from './harness.js';
import type { DecisionMetrics } from './metrics.js';
import type { RunningProxy } from './running-proxy.js';
import { ADMITTED, type Scenario } from './scenarios.js';
import { cpuSeconds, idleSeconds, residentMegabytes } from './usage.js';

const MIN_REQUESTS = 20;
const WARM_UP_STEP = 1000;
/** A turn at saturation ends with its last request. This limit only keeps it within the lifetime of its proofs. */
const MAX_TURN_SECONDS = 90;

/** The measurements of one scenario at one load, over its turns in one round. */
export class Sample extends Tally {
  cpuSeconds = 0;
  loadCoreIdleSeconds = 0;
}

/** Sends one scenario's traffic to its proxy, one turn at a time. */
export class Runner {
  /** The requests per second of the latest turn at saturation. It sets the size of the next turn. */
  capacity = 0;
  private readonly source;

  constructor(
    readonly scenario: Scenario,
    readonly proxy: RunningProxy,
  ) {
    this.source = signedRequests({ ...DEFAULT_TRAFFIC, ...scenario.traffic });
  }

  /** Includes paced requests and scrapes, because the first of each makes V8 recompile, which must not be measured. */
  async warmUp(requests: number): Promise<void> {
    for (let left = requests; left > 0; left -= WARM_UP_STEP) {
      const sample = new Sample();
      await this.send('saturation', Math.min(left, WARM_UP_STEP), sample);
      this.capacity = sample.requests / sample.seconds;
      await this.pace(this.capacity / 2, 0, new Sample());
      await this.proxy.server.gateway?.scrape();
    }
  }

  async saturate(seconds: number, sample: Sample): Promise<void> {
    await this.send('saturation', Math.max(CONNECTIONS, Math.ceil(this.capacity * seconds)), sample);
    this.capacity = sample.requests / sample.seconds;
  }

  pace(rate: number, seconds: number, sample: Sample): Promise<void> {
    return this.send(rate, Math.max(MIN_REQUESTS, Math.ceil(rate * seconds)), sample);
  }

  /** Runs a turn at half of saturation, and adds the increase in the gateway's metrics to `total`. Skips a peer. */
  async measureDecisions(seconds: number, total: DecisionMetrics): Promise<void> {
    const { gateway } = this.proxy.server;
    if (!gateway) return;
    const sample = new Sample();
    const before = await gateway.scrape();
    await this.pace(this.capacity / 2, seconds, sample);
    const after = await gateway.scrape();
    const decisions = after.count - before.count;
    if (decisions !== sample.requests) {
      throw new Error(`${this.scenario.title}: ${sample.requests} responses, but ${decisions} decisions`);
    }
    total.addIncrease(before, after);
  }

  megabytes(): number {
    return this.proxy.pids.length > 0 ? residentMegabytes(this.proxy.pids) : NaN;
  }

  /** A proxy that checks no signature is saturated with one repeated request, since signing would outlast the turn. */
  private workload(rate: Load['rate'], count: number): Workload {
    if (this.proxy.definition.forgers.length > 0 || rate !== 'saturation') return signBeforehand(this.source, count);
    return { requests: new Array<PreparedRequest>(count).fill(this.source.next().value), freshUntil: Infinity };
  }

  private async send(rate: Load['rate'], count: number, sample: Sample): Promise<void> {
    const { proxy, scenario } = this;
    const { generator, pids, harness } = proxy;
    const expected = proxy.expectedResponse(scenario.expected ?? ADMITTED);
    const seconds = rate === 'saturation' ? MAX_TURN_SECONDS : count / rate;
    const load = { workload: this.workload(rate, count), expected, rate, seconds };

    const before = { requests: sample.requests, cpu: cpuSeconds(pids), idle: idleSeconds(harness.cores?.load) };
    await generator.run(load, sample).catch((error: unknown) => {
      throw new Error(`${scenario.title}: ${messageOf(error)}`);
    });
    sample.loadCoreIdleSeconds += idleSeconds(harness.cores?.load) - before.idle;
    sample.cpuSeconds += pids.length > 0 ? cpuSeconds(pids) - before.cpu : NaN;
    if (expected.code !== 'bad_proof') proxy.expectedReceipts += sample.requests - before.requests;
  }
}
