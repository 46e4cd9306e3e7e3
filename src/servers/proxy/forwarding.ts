import type { IncomingHttpHeaders } from 'node:http';
import type { Permit } from '../../admission/permit.js';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import { throttle } from '../../core/throttle.js';
import type { Exchange } from '../../http/exchange.js';
import { CARD_PATHS } from '../../protocols/a2a-paths.js';
import type { Log } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';
import { rewriteCard } from '../../upstream/agent-card.js';
import { publicUrl } from '../../upstream/public-url.js';
import { chainFilters, isEventStream, type ResponseFilter } from '../../upstream/response-filters.js';
import { pipeStream, pipeWebSocket } from '../../upstream/stream-proxy.js';
import type { Upstream } from '../../upstream/upstream.js';
import type { Forwarded } from './large-bodies.js';
import type { OpenResponses } from './open-responses.js';

export interface ForwardingParts {
  upstream: Upstream;
  openResponses: OpenResponses;
  metrics: Metrics;
  log: Log;
}

const mayWarn = throttle(1);

/** The public card is known by its path, so that it also leads to the gateway on a route without a `protocol`. */
function cardFilter(permit: Permit, log: Log): ResponseFilter | undefined {
  const { call, target, http } = permit.request;
  const isPublicCard = http.method === 'GET' && !http.hasBody && CARD_PATHS.some((path) => target.path.endsWith(path));
  if (!isPublicCard && call?.operation !== 'GetExtendedAgentCard') return undefined;
  return rewriteCard(
    (url) => publicUrl(permit, url),
    () => {
      if (mayWarn()) log.warn("the agent card is signed and names the agent's own address: give it the gateway's URL");
    },
  );
}

/** Sends an admitted request to the agent, and its response back. `onFailure` must respond before it returns. */
export function forward(
  { upstream, openResponses, metrics, log }: ForwardingParts,
  { request, response, upgrade, expectsContinue, releaseBody }: Exchange,
  { permit, dropBody }: Forwarded,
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
    const card = cardFilter(permit, log);
    if (upgrade) {
      pipeWebSocket(permit, request, upgrade, metrics, failed);
    } else if (permit.body ?? card) {
      const onHeaders = (headers: IncomingHttpHeaders): void => {
        open.isStream = isEventStream(headers);
      };
      const onSent =
        dropBody &&
        ((): void => {
          dropBody();
          releaseBody?.();
        });
      upstream.relay(permit, response, { onHeaders, onSent, failed }, chainFilters(card, filter));
    } else {
      if (expectsContinue) response.writeContinue();
      pipeStream(permit, request, response, metrics).catch(failed);
    }
  } catch (error) {
    failed(error);
  }
}
