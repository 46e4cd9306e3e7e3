import type { IncomingHttpHeaders } from 'node:http';
import type { Permit } from '../../admission/permit.js';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import type { ResponseWatcher } from '../../upstream/upstream.js';
import type { Metrics } from '../../telemetry/metrics.js';
import type { Exchange } from '../../http/exchange.js';
import type { OpenResponse } from './open-responses.js';
import type { Services } from '../services.js';

/** An admitted request, from when it is sent on until its answer ends. */
class Forwarded implements OpenResponse, ResponseWatcher {
  endless: boolean;

  constructor(
    readonly exchange: Exchange,
    readonly permit: Permit,
    private readonly onFailure: (refusal: Refusal) => void,
    private readonly log: Services['log'],
  ) {
    this.endless = !permit.body;
  }

  answered(headers: IncomingHttpHeaders): void {
    this.endless = /^text\/event-stream/i.test(headers['content-type'] ?? '');
  }

  failed(refusal: Refusal): void {
    try {
      this.onFailure(refusal);
    } catch (error) {
      this.log.error({ err: error }, 'a failed call could not be answered');
      this.exchange.response.destroy();
    }
  }
}

/** Sends an admitted request on by the way that suits it. `onFailure` must answer the caller before it returns. */
export function forward(
  { upstream, openResponses, metrics, senders, log }: Services,
  exchange: Exchange,
  permit: Permit,
  onFailure: (refusal: Refusal) => void,
  filter: ResponseFilter | undefined = permit.snapshot.config.outbound && senders.watchPush(permit),
): void {
  if (exchange.response.destroyed) return;
  const forwarded = new Forwarded(exchange, permit, onFailure, log);
  openResponses.add(forwarded);
  if (!permit.body) {
    pipe(forwarded, metrics).catch((error: unknown) => {
      forwarded.failed(asRefusal(error));
    });
    return;
  }
  try {
    upstream.relay(permit, exchange.response, forwarded, filter);
  } catch (error) {
    forwarded.failed(asRefusal(error));
  }
}

async function pipe(forwarded: Forwarded, metrics: Metrics): Promise<void> {
  const { permit, exchange } = forwarded;
  const { request, response, upgrade, expectsContinue } = exchange;
  // Few gateways have a streamed route, and the others start sooner without its library.
  const { pipeStream, pipeWebSocket } = await import('../../upstream/stream-proxy.js');
  if (response.destroyed) return;
  if (upgrade) {
    pipeWebSocket(permit, request, upgrade, metrics, forwarded.failed.bind(forwarded));
    return;
  }
  if (expectsContinue) response.writeContinue();
  await pipeStream(permit, request, response, metrics);
}
