import { messageOf } from '../src/core/input-error.js';
import type { Load, LoadGenerator } from '../src/tools/load/generator.js';
import { Latencies } from '../src/tools/load/latency.js';
import { Tally } from '../src/tools/load/tally.js';
import {
  type Expected,
  type PreparedRequest,
  signBeforehand,
  signedRequests,
  type Workload,
} from '../src/tools/load/workload.js';
import { FORGER, PUSHES } from './cast.js';
import type { Contender, Running } from './contenders.js';
import { CONNECTIONS, type Lab } from './lab.js';
import { rejected, type Row } from './rows.js';
import { cpuSeconds, idleSeconds, residentMegabytes, withDescendants } from './usage.js';

export const ADMITTED: Expected = { status: 200, decision: 'admit' };
const FEWEST_REQUESTS = 20;
const WARM_UP_STEP = 1000;
/** A turn at saturation ends with its last request. This only keeps the proofs fresh. */
const LONGEST_TURN_SECONDS = 90;

/** The turns that one row had at one load in one round. */
export class Sample extends Tally {
  readonly decisions = new Latencies();
  cpuSeconds = 0;
  loadCoreIdleSeconds = 0;
}

/** A contender that is running, with what its rows share. */
export class Entrant {
  readonly generator: LoadGenerator;
  readonly pids: number[];
  /** Requests that must each have left a receipt. */
  receiptsDue = 0;
  warmed = false;

  constructor(
    readonly lab: Lab,
    readonly contender: Contender,
    readonly running: Running,
  ) {
    this.generator = lab.generator(running.url);
    this.pids = withDescendants(running.children.map(({ pid }) => pid));
  }

  expects(verdict: Expected): Expected {
    return this.running.gateway ? verdict : { status: verdict.status };
  }

  /** A contender that verified nothing would win. */
  async requireVerification(): Promise<void> {
    if (!this.contender.verifies) return;
    const workload = signBeforehand(signedRequests({ ...PUSHES, sender: () => FORGER }), 4);
    await this.generator.run({
      workload,
      expected: this.expects(rejected('bad_proof')),
      rate: 'saturation',
      seconds: 10,
    });
    await this.running.gateway?.decisions();
  }

  requireReceipts(): void {
    const written = this.running.gateway?.receipts() ?? Infinity;
    if (written < this.receiptsDue) throw new Error(`${this.receiptsDue} requests left only ${written} receipts`);
  }
}

/** Gives one row its turns. */
export class Runner {
  /** Requests a second at its latest saturation, by which its next turn is sized. */
  capacity = 0;
  private readonly source;

  constructor(
    readonly row: Row,
    readonly entrant: Entrant,
  ) {
    this.source = signedRequests({ ...PUSHES, ...row.traffic });
  }

  /** Each step also does what the rounds do beside saturating, or V8 would first meet that, and compile again, within them. */
  async warmUp(requests: number): Promise<void> {
    for (let left = requests; left > 0; left -= WARM_UP_STEP) {
      const sample = new Sample();
      await this.send('saturation', Math.min(left, WARM_UP_STEP), sample);
      this.capacity = sample.requests / sample.seconds;
      await this.pace(this.capacity / 2, 0, new Sample());
      await this.entrant.running.gateway?.cacheHits();
    }
  }

  async saturate(seconds: number, sample: Sample): Promise<void> {
    await this.send('saturation', Math.max(CONNECTIONS, Math.ceil(this.capacity * seconds)), sample);
    this.capacity = sample.requests / sample.seconds;
  }

  pace(rate: number, seconds: number, sample: Sample): Promise<void> {
    return this.send(rate, Math.max(FEWEST_REQUESTS, Math.ceil(rate * seconds)), sample);
  }

  megabytes(): number {
    return this.entrant.pids.length > 0 ? residentMegabytes(this.entrant.pids) : NaN;
  }

  /** To saturate what reads no signature would take longer to sign for than to measure. */
  private workload(rate: Load['rate'], count: number): Workload {
    if (this.entrant.contender.verifies || rate !== 'saturation') return signBeforehand(this.source, count);
    return { requests: new Array<PreparedRequest>(count).fill(this.source.next().value), freshUntil: Infinity };
  }

  private async send(rate: Load['rate'], count: number, sample: Sample): Promise<void> {
    const { entrant, row } = this;
    const { generator, pids, lab, running } = entrant;
    const expected = entrant.expects(row.expected ?? ADMITTED);
    const seconds = rate === 'saturation' ? LONGEST_TURN_SECONDS : count / rate;
    const load = { workload: this.workload(rate, count), expected, rate, seconds };

    const before = { requests: sample.requests, cpu: cpuSeconds(pids), idle: idleSeconds(lab.cores?.load) };
    await generator.run(load, sample).catch((error: unknown) => {
      throw new Error(`${row.title}: ${messageOf(error)}`);
    });
    sample.loadCoreIdleSeconds += idleSeconds(lab.cores?.load) - before.idle;
    sample.cpuSeconds += pids.length > 0 ? cpuSeconds(pids) - before.cpu : NaN;

    if (!running.gateway) return;
    const [answers, decisions] = [sample.requests - before.requests, await running.gateway.decisions()];
    if (decisions.length !== answers)
      throw new Error(`${row.title}: ${answers} answers, but ${decisions.length} decisions`);
    for (const duration of decisions) sample.decisions.record(duration * 1000);
    if (expected.code !== 'bad_proof') entrant.receiptsDue += answers;
  }
}
