// The proxies that are measured: the gateway in several configurations, and its peers. Scenarios may share one.
import type { Sender } from '../src/tools/load/workload.js';
import { FORGER, STRANGER } from './actors.js';
import type { Backends } from './backends.js';
import { afterBusyDay } from './busy-day.js';
import type { ConfigOptions } from './config.js';
import { Gateway } from './gateway.js';
import { FORGED_DOCUMENT, FORGED_TOKEN, vouchingConfig } from './identities.js';
import { nginxWithAuth, plainNginx, type Server, startScript, traefikWithAuth } from './peers.js';

export const MANY_ROUTES = 1000;
/** After about this many requests, V8 has finished compiling a server's request path. Node.js 20 needs a third as many. */
const JIT_REQUESTS = 24_000;
/** High enough that every message of the hold scenario is stored. */
export const HOLD_LIMITS = { holds: 1e7, holds_per_actor: 1e7, stranger_holds: 1e7, hold_bytes: '64GiB' };

/** Every rule is evaluated for every message and none applies, and every message is added to its sender's budget. */
export const FIVE_RULES_AND_A_BUDGET = {
  rules: [
    { when: 'size(args.content) > 5000', then: 'ask' },
    { when: "args.content.contains('password')", then: 'deny' },
    { unless: "args.poll_type in ['PUSH', 'SYNC']", then: 'ask' },
    { unless: "glob(actor, 'caller-*.aint')", then: 'deny' },
    { when: 'has(args.metadata) && args.metadata.amount > 50', then: 'ask' },
  ],
  budget: { sum: 'size(args.content)', limit: 1e15, per: '1d' },
};

export interface ProxyServer extends Server {
  gateway?: Gateway;
}

export interface ProxyDefinition {
  start(): Promise<ProxyServer>;
  warmUpRequests: number;
  /** The run checks that the proxy refuses each of these. A proxy that verifies nothing has none. */
  forgers: Sender[];
}

export function defineProxies(backends: Backends, manyActors: number) {
  const { harness, agent } = backends;
  const peer = (start: () => Promise<Server>, warmUpRequests: number, verifies = false): ProxyDefinition => ({
    start,
    warmUpRequests,
    forgers: verifies ? [FORGER] : [],
  });
  const gateway = (
    options: () => ConfigOptions | Promise<ConfigOptions>,
    forgers = [FORGER],
    prepare = (started: Gateway): Gateway | Promise<Gateway> => started,
  ): ProxyDefinition => ({
    warmUpRequests: JIT_REQUESTS,
    forgers,
    async start() {
      const started = await prepare(await Gateway.start(harness, agent.url, await options()));
      return { url: started.url, children: [started.child], gateway: started };
    },
  });
  const withRules = (): ConfigOptions => ({ intents: { ipoll_push: FIVE_RULES_AND_A_BUDGET } });
  return {
    default: gateway(() => ({})),
    manyRoutes: gateway(() => ({ routes: MANY_ROUTES, strangers: [STRANGER], settings: { limits: HOLD_LIMITS } })),
    // Consecutive requests come from different actors, so a cache of one entry always misses.
    tinyCache: gateway(() => ({ settings: { limits: { decision_cache: 1 } } })),
    noCache: gateway(() => ({ settings: { limits: { decision_cache: 0 } } })),
    rules: gateway(withRules),
    rulesAfterDay: gateway(withRules, [FORGER], (started) => afterBusyDay(started, 'ipoll_push')),
    tokens: gateway(() => vouchingConfig(harness.folder('issuer')), [FORGER, FORGED_TOKEN]),
    documents: gateway(() => vouchingConfig(harness.folder('issuer')), [FORGER, FORGED_DOCUMENT]),
    durable: gateway(() => ({ settings: { audit: 'durable' } })),
    postgres: gateway(async () => ({ settings: { store: await backends.database() } })),
    large: gateway(() => ({ actors: manyActors, routes: MANY_ROUTES })),
    none: peer(() => Promise.resolve({ url: agent.url, children: [] }), JIT_REQUESTS),
    nginx: peer(() => (backends.require('nginx'), plainNginx(harness, agent.url)), 2000),
    nginxAuth: peer(() => backends.withAuth('nginx', nginxWithAuth), JIT_REQUESTS, true),
    traefikAuth: peer(() => backends.withAuth('traefik', traefikWithAuth), 3000, true),
    httpProxy: peer(() => startScript(harness, 'bare-proxy', [agent.url]), JIT_REQUESTS),
  };
}

export type ProxyName = keyof ReturnType<typeof defineProxies>;
