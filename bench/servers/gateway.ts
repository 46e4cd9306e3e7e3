// The built gateway, as it ships. Each duration that it gives its own metric is also kept in an HDR histogram.
import type * as App from '../../src/app/start-gateway.js';
import { Probe } from './probe.js';

const built = new URL('../../dist/app/start-gateway.js', import.meta.url);
const { startGateway } = (await import(built.href)) as typeof App;
const { url, services } = await startGateway(process.argv[2] ?? '');
services.metrics.addProcessMetrics();

const probe = new Probe();
const { decisionDuration } = services.metrics;
const observe: (seconds: number) => void = decisionDuration.observe.bind(decisionDuration);
Object.assign(decisionDuration, {
  observe(seconds: number): void {
    observe(seconds);
    probe.decided(seconds * 1000);
  },
});
probe.announce(url, () => services.ledger.chain.seq);
