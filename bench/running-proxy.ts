import type { LoadGenerator } from '../src/tools/load/generator.js';
import { type Expected, signBeforehand, signedRequests } from '../src/tools/load/workload.js';
import { DEFAULT_TRAFFIC } from './actors.js';
import type { Harness } from './harness.js';
import type { ProxyDefinition, ProxyServer } from './proxies.js';
import { rejected } from './scenarios.js';
import { withDescendants } from './usage.js';

/** A started proxy, with the connections and counters that its scenarios share. */
export class RunningProxy {
  readonly generator: LoadGenerator;
  readonly pids: number[];
  expectedReceipts = 0;
  warmed = false;

  constructor(
    readonly harness: Harness,
    readonly definition: ProxyDefinition,
    readonly server: ProxyServer,
  ) {
    this.generator = harness.generator(server.url);
    this.pids = withDescendants(server.children.map(({ pid }) => pid));
  }

  /** Only a gateway reports a decision and a code, so a peer is checked by its status alone. */
  expectedResponse(ofGateway: Expected): Expected {
    return this.server.gateway ? ofGateway : { status: ofGateway.status };
  }

  /** Throws if the proxy admits a forged proof, because skipping verification would make it look faster. */
  async requireVerification(): Promise<void> {
    const expected = this.expectedResponse(rejected('bad_proof'));
    for (const forger of this.definition.forgers) {
      const workload = signBeforehand(signedRequests({ ...DEFAULT_TRAFFIC, sender: () => forger }), 4);
      await this.generator.run({ workload, expected, rate: 'saturation', seconds: 10 });
    }
  }

  requireReceipts(): void {
    const written = this.server.gateway?.receiptCount() ?? Infinity;
    if (written < this.expectedReceipts) {
      throw new Error(`${this.expectedReceipts} requests left only ${written} receipts`);
    }
  }
}
