import type { Expected } from '../src/load/workload.js';
import { type RunningServer, startServer } from './server-process.js';

/** Something that stands between the load and the agent. */
export interface Contender {
  name: string;
  does: string;
  start(configFile: string, core: number | undefined): Promise<RunningServer>;
  /** How it says the verdict that the gateway would say like this. */
  answers(verdict: Expected): Expected;
}

export const GATEWAY: Contender = {
  name: 'cortexgate',
  does: 'default settings: signature, freshness, replay memory, policy, signed receipts, metrics and logs',
  start: (configFile, core) => startServer('gateway', [configFile], core),
  answers: (verdict) => verdict,
};

export const PEERS: readonly Contender[] = [
  {
    name: 'http-proxy-3 + noble',
    does: 'signature and body digest only: no freshness, replay memory, policy, receipts, metrics or logs',
    start: (configFile, core) => startServer('noble-proxy', [configFile], core),
    answers: ({ status }) => ({ status }),
  },
];
