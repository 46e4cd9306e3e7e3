import type { Permit } from '../../admission/permit.js';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import type { Exchange } from '../../http/exchange.js';
import type { Log } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import { pipeStream, pipeWebSocket } from '../../upstream/stream-proxy.js';
import type { Upstream } from '../../upstream/upstream.js';
import type { OpenResponses } from './open-responses.js';

export interface ForwardingParts {
  upstream: Upstream;
  openResponses: OpenResponses;
  metrics: Metrics;
  log: Log;
}

/** Sends an admitted request to the agent, and its response back. `onFailure` must respond before it returns. */
export function forward(
  { upstream, openResponses, metrics, log }: ForwardingParts,
  { request, response, upgrade, expectsContinue }: Exchange,
  permit: Permit,
  onFailure: (refusal: Refusal) => void,
  filter: ResponseFilter | undefined,
): void {
  if (response.destroyed) return;
  const open = { response, permit, isStream: !permit.body };
  openResponses.add(open);
  const failed = (error: unknown): void => {
    try {
      onFailure(asRefusal(error));
    } catch (cause) {
      log.error({ err: cause }, 'a failed call could not be answered');
      response.destroy();
    }
  };
  try {
    if (permit.body) {
      const onHeaders = (headers: { 'content-type'?: string }): void => {
        open.isStream = /^text\/event-stream/i.test(headers['content-type'] ?? '');
      };
      upstream.relay(permit, response, { onHeaders, failed }, filter);
    } else if (upgrade) {
      pipeWebSocket(permit, request, upgrade, metrics, failed);
    } else {
      if (expectsContinue) response.writeContinue();
      pipeStream(permit, request, response, metrics).catch(failed);
    }
  } catch (error) {
    failed(error);
  }
}
