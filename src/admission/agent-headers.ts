import { isIPv6 } from 'node:net';
import { connectionOptions, headerValue, HOP_BY_HOP } from '../core/headers.js';
import { memoized } from '../core/memoized.js';
import type { Posture } from '../core/posture.js';
import type { Decision } from '../policy/verdict.js';
import { otherSignatures, PROOF_HEADERS } from '../proof/prove.js';
import type { RequestSoFar } from './request.js';
import { hasListedToken } from './tokens.js';

/** Set again by whatever sends the request on. */
const FRAMING = ['host', 'content-length', 'expect'];

/** With these, some servers act on another method or URL than the one that was admitted. CGI reads `proxy` as HTTP_PROXY. */
const OVERRIDES = [
  'x-http-method-override',
  'x-http-method',
  'x-method-override',
  'x-original-method',
  'x-forwarded-method',
  'x-original-url',
  'x-original-uri',
  'x-rewrite-url',
  'x-override-url',
  'x-forwarded-uri',
  'x-forwarded-url',
  'x-forwarded-path',
  'x-envoy-original-path',
  'proxy',
];

const NEVER_FORWARDED = new Set([...HOP_BY_HOP, ...FRAMING, ...OVERRIDES]);
const ALWAYS_SET = new Set(['x-forwarded-for', 'x-forwarded-proto', 'x-forwarded-host']);
const PLAIN_JSON = /^application\/(?:[\w.-]+\+)?json(?:\s*;\s*charset="?utf-8"?)?$/i;

/** Libraries that look for the caller's address or host believe these, some of them before `X-Forwarded-*`. */
const ABOUT_ORIGIN = new Set([
  'forwarded',
  'forwarded-for',
  'x-forwarded',
  'x-real-ip',
  'x-client-ip',
  'client-ip',
  'x-cluster-client-ip',
  'true-client-ip',
  'cf-connecting-ip',
  'fastly-client-ip',
  'x-original-forwarded-for',
  'x-original-host',
]);

function isAboutOrigin(name: string): boolean {
  return name.startsWith('x-forwarded-') || ABOUT_ORIGIN.has(name);
}

/** Whether the agent gets a header: never, always, or depending on the config, the peer or the body. */
type Treatment = 'dropped' | 'kept' | 'proof' | 'origin' | 'content';

const treatmentOf = memoized((name): Treatment => {
  // Servers that turn headers into variables read `Cortex_Actor` as `Cortex-Actor`.
  const read = name.replace(/[^a-z0-9-]/g, '-');
  if (NEVER_FORWARDED.has(read) || read.startsWith('cortex-') || ALWAYS_SET.has(read)) return 'dropped';
  if (PROOF_HEADERS.has(read)) return read === name ? 'proof' : 'dropped';
  if (isAboutOrigin(read)) return read === name ? 'origin' : 'dropped';
  return read === 'content-type' || read === 'content-encoding' ? 'content' : 'kept';
});

export function isFromTrustedProxy({ snapshot, peer }: RequestSoFar): boolean {
  return snapshot.trustedProxies?.check(peer.address, isIPv6(peer.address) ? 'ipv6' : 'ipv4') ?? false;
}

/** Shadow mode forwards a request whose token was refused, and that token is not for the agent either. */
function isProvenByToken(request: RequestSoFar): boolean {
  return request.identity ? request.identity.bearer === true : hasListedToken(request);
}

/**
 * The caller's headers that the agent may see, and `X-Forwarded-*`, as alternating names and values.
 * A body that was read as JSON is labelled so, because under another type the agent could read other fields from it.
 */
export function agentHeaders(request: RequestSoFar): string[] {
  const { snapshot, http, peer, call, route } = request;
  const { headers } = http;
  const json = call?.json ?? false;
  const trusted = isFromTrustedProxy(request);
  const thisHopOnly = connectionOptions(headerValue(headers, 'connection'));
  const kept: string[] = [];
  for (const [name, values] of headers) {
    const treatment = treatmentOf(name);
    const passes =
      treatment === 'kept' ||
      (treatment === 'proof' && snapshot.config.forward_proof) ||
      (treatment === 'origin' && trusted) ||
      (treatment === 'content' && !json);
    if (!passes || thisHopOnly.has(name) || (name === 'authorization' && isProvenByToken(request))) continue;
    for (const value of values) kept.push(name, value);
  }
  if (route?.forwardsOtherSignatures && !snapshot.config.forward_proof) {
    for (const [name, values] of otherSignatures(headers, snapshot.config.name))
      if (!thisHopOnly.has(name)) for (const value of values) kept.push(name, value);
  }

  const type = headerValue(headers, 'content-type') ?? '';
  if (json) kept.push('content-type', PLAIN_JSON.test(type) ? type : 'application/json');
  const fromProxy = (name: string): string | undefined => (trusted ? headerValue(headers, name) : undefined);
  const earlierHops = fromProxy('x-forwarded-for');
  kept.push('x-forwarded-for', earlierHops ? `${earlierHops}, ${peer.address}` : peer.address);
  kept.push('x-forwarded-proto', fromProxy('x-forwarded-proto') ?? (peer.encrypted ? 'https' : 'http'));
  const host = fromProxy('x-forwarded-host') ?? headerValue(headers, 'host');
  if (host) kept.push('x-forwarded-host', host);
  return kept;
}

/** What the gateway tells the agent about its decision, as alternating names and values. */
export function decisionHeaders(
  { actions, identity }: RequestSoFar,
  posture: Posture,
  shadow: Decision | undefined,
  receipt: string | undefined,
): string[] {
  const headers = ['cortex-posture', posture];
  if (actions) headers.push('cortex-action', actions[0].intent.action);
  if (shadow) headers.push('cortex-mode', 'shadow', 'cortex-decision', shadow);
  if (identity) headers.push('cortex-actor', identity.name);
  if (identity && receipt) headers.push('cortex-receipt', receipt);
  return headers;
}
