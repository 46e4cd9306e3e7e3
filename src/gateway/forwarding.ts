import type { Permit } from '../admission/permit.js';
import { asRefusal, type Refusal } from '../core/refusal.js';
import type { AnswerFilter } from '../forward/answer-filters.js';
import type { OnAnswer } from '../forward/upstream.js';
import type { Exchange } from './exchange.js';
import type { Services } from './services.js';

/** Sends an admitted request on by the way that suits it. `onFailure` must answer the caller before it returns. */
export async function forward(
  { upstream, openAnswers, metrics, senders }: Services,
  exchange: Exchange,
  permit: Permit,
  onFailure: (refusal: Refusal) => void,
  filter: AnswerFilter | undefined = permit.snapshot.config.outbound && senders.watchPush(permit),
): Promise<void> {
  const { request, response, upgrade, expectsContinue } = exchange;
  // Few gateways have a streamed route, and the others start sooner without its library.
  const streams = permit.body ? undefined : await import('../forward/stream-proxy.js');
  if (response.destroyed) return;
  const answer = { permit, endless: streams !== undefined };
  openAnswers.add(exchange, answer);
  const onAnswer: OnAnswer = (_status, headers) => {
    answer.endless = /^text\/event-stream/i.test(headers['content-type'] ?? '');
  };
  try {
    if (!streams) {
      await upstream.relay(permit, response, onAnswer, filter);
    } else if (upgrade) {
      streams.pipeWebSocket(permit, request, upgrade, metrics, onFailure);
    } else {
      if (expectsContinue) response.writeContinue();
      await streams.pipeStream(permit, request, response, metrics);
    }
  } catch (error) {
    onFailure(asRefusal(error));
  }
}
