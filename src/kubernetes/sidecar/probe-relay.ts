import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import type { Address } from '../../config/values.js';
import { Refusal } from '../../core/refusal.js';
import { type HttpResponse, send } from '../../http/response.js';
import type { Exchange } from '../../http/exchange.js';
import type { Handler } from '../../http/listener.js';
import type { RelayedProbe } from './environment.js';

/** Like the kubelet, passes on a TCP connection or a status from 200 to 399, and verifies no certificate. */
async function passes(agent: Address, { seconds, http: get }: RelayedProbe): Promise<boolean> {
  const signal = AbortSignal.timeout(seconds * 1000);
  if (!get) {
    const socket = connect(agent);
    await once(socket, 'connect', { signal }).finally(() => socket.destroy());
    return true;
  }
  const path = get.path.replace(/[^!-~]+/gu, encodeURIComponent);
  const headers = {
    'user-agent': 'kube-probe/cortexgate',
    accept: '*/*',
    ...Object.fromEntries(get.headers.map(({ name, value }) => [name.toLowerCase(), value])),
  };
  const options = { ...agent, path, headers, signal, agent: false, rejectUnauthorized: false };
  const request = (get.tls ? https : http).get(options).on('error', () => undefined);
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const status = response.statusCode ?? 0;
  response.on('error', () => undefined).resume();
  return status >= 200 && status < 400;
}

/**
 * Runs the agent's probes for the kubelet. It cannot be used to bypass the gateway: nothing of a caller's request
 * reaches the agent, only pass or fail is returned, and concurrent callers of a probe share one run.
 */
export class ProbeRelay implements Handler {
  private readonly probes: Map<string, RelayedProbe>;
  private readonly running = new Map<RelayedProbe, Promise<boolean>>();

  constructor(
    private readonly agent: Address,
    probes: Record<string, RelayedProbe>,
  ) {
    this.probes = new Map(Object.entries(probes));
  }

  async handle(exchange: Exchange): Promise<void> {
    const probe = exchange.request.method === 'GET' && this.probes.get(exchange.request.url ?? '');
    if (!probe) throw new Refusal('not_found', 'There is no such probe.');
    const run = this.running.get(probe) ?? this.start(probe);
    send(exchange, (await run) ? { status: 200, body: { status: 'ok' } } : { status: 503, body: { status: 'failed' } });
  }

  refuse({ status, code, reason }: Refusal): HttpResponse {
    return { status, body: { code, reason } };
  }

  private start(probe: RelayedProbe): Promise<boolean> {
    const run = passes(this.agent, probe)
      .catch(() => false)
      .finally(() => this.running.delete(probe));
    this.running.set(probe, run);
    return run;
  }
}
