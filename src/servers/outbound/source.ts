import { evaluateWith } from '../../admission/evaluator.js';
import type { RequestSource } from '../../admission/source.js';
import type { Name } from '../../core/names.js';
import { DARK } from '../../core/posture.js';
import { Refusal } from '../../core/refusal.js';
import { NO_BODY } from '../../http/body-reader.js';
import { newIntent } from '../../policy/intent.js';
import type { MessageSenders } from '../message-senders.js';
import type { ServerStatus } from '../server.js';
import { type PeerTarget, destinationOf } from './destination.js';
import { withLoopbackHost, namesListener } from './own-gateway.js';

/** The gateway that receives the call applies its policy. Here the call needs only an allowed destination. */
const OUTBOUND_INTENT = newIntent('outbound_call', { floor: DARK });

function baseUrlOf({ name, base }: PeerTarget, { urls: { proxy, ...others } }: ServerStatus): string {
  const baseUrl = base ?? (proxy && withLoopbackHost(proxy));
  if (!baseUrl) throw new Refusal('unavailable', 'The gateway is still starting.', { retryAfter: 1 });
  const url = new URL(baseUrl);
  if (/^\/admin(?:\/|$)/i.test(url.pathname) || Object.values(others).some((own) => own && namesListener(url, own)))
    throw new Refusal('denied', `The URL of ${name} is an admin or outbound address. List its proxy port.`);
  return baseUrl;
}

/** How one of the agent's own calls is classified. It carries no proof, so it spends nothing and gets no receipt. */
export function outboundSource(actor: Name, senders: MessageSenders, status: ServerStatus): RequestSource {
  return {
    authenticate: () => undefined,
    isOpen: () => true,
    revealsRoutes: true,
    classify({ snapshot, http: { method, headers, body }, target }) {
      const maxJsonDepth = snapshot.config.limits.json_depth;
      const request = { method, target, headers, body: body?.bytes ?? NO_BODY, parameters: {}, actor, maxJsonDepth };
      const found = destinationOf(snapshot, request, senders);
      const destination = { baseUrl: baseUrlOf(found, status), target: found.target, isPeer: found.base !== undefined };
      return { actions: [{ intent: OUTBOUND_INTENT, holdable: false }], call: {}, recipient: found.name, destination };
    },
    evaluator: { evaluate: evaluateWith },
  };
}
