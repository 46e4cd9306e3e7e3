import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type RunningGateway, startGateway } from '../../app/start-gateway.js';
import { keyFileBeside } from '../../client/key-location.js';
import { generateKeyPair, type KeyPair, writeKeyFile } from '../../client/key-pairs.js';
import { Transport } from '../../client/transport.js';
import { createLog } from '../../telemetry/log.js';
import { SampleAgent } from './agent.js';
import { ASSISTANT_INTENTS, ASSISTANT_ROUTES, SERVICE } from './assistant-policy.js';
import { SampleService, WEBHOOK_PATH } from './service.js';

const NAMES = {
  worker: 'worker.aint',
  planner: 'planner.aint',
  stranger: 'stranger.aint',
  auditor: 'auditor.saint',
  attester: 'lab.saint',
  owner: 'ops.aint',
  operator: 'root.saint',
};
export type Participant = keyof typeof NAMES;
type Keys = Record<Participant, KeyPair>;

/** A real gateway between a real agent, its callers and its service, in a temporary folder, with new keys. */
export interface DemoEnvironment {
  gateway: RunningGateway;
  agent: SampleAgent;
  service: SampleService;
  configFile: string;
  keys: Keys;
  /** Signed connections: to the admin port for the operator and the owner, and to the proxy port for the others. */
  transports: Record<Participant, Transport>;
  print: (...lines: string[]) => void;
  close(): Promise<void>;
}

function mapParticipants<Value>(make: (participant: Participant) => Value): Record<Participant, Value> {
  const entries = Object.keys(NAMES).map((participant) => [participant, make(participant as Participant)]);
  return Object.fromEntries(entries) as Record<Participant, Value>;
}

function configFor(
  configFile: string,
  keys: Keys,
  upstream: string,
  service: SampleService,
  [listen, admin, outbound]: number[],
): string {
  const { worker, planner, stranger, auditor, attester, owner, operator } = keys;
  return stringify({
    name: worker.name,
    upstream,
    listen: `127.0.0.1:${listen}`,
    admin: `127.0.0.1:${admin}`,
    discovery: 'open',
    operators: { [operator.name]: { public_key: operator.key } },
    attesters: { [attester.name]: { public_key: attester.key, attests: ['lane'] } },
    owners: { [owner.name]: { public_key: owner.key, sync_score: 65, notify: service.url + WEBHOOK_PATH } },
    actors: {
      [worker.name]: { public_key: worker.key, owner: owner.name },
      [planner.name]: { public_key: planner.key, relation: { intents: ['ipoll_push', 'ipoll_push_task'] } },
      [stranger.name]: { public_key: stranger.key },
      [auditor.name]: { public_key: auditor.key, relation: { intents: ['ipoll_push'] } },
    },
    policy: { waive_timing: true, intents: ASSISTANT_INTENTS },
    outbound: {
      listen: `127.0.0.1:${outbound}`,
      key: keyFileBeside(configFile, worker.name),
      services: {
        [SERVICE]: { url: service.url, headers: { Authorization: `Bearer ${service.key}` }, routes: ASSISTANT_ROUTES },
      },
    },
  });
}

/** Returns each wanted port if it is free, and otherwise another. The CLI needs real ports in the config. */
async function freePorts(wanted: number[]): Promise<number[]> {
  const probes = await Promise.all(
    wanted.map(async (port) => {
      const probe = createServer((socket) => socket.destroy());
      const bind = (chosen: number): Promise<unknown> => once(probe.listen(chosen, '127.0.0.1'), 'listening');
      await bind(port).catch(() => bind(0));
      return probe;
    }),
  );
  const ports = probes.map((probe) => (probe.address() as AddressInfo).port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}

export async function startEnvironment(
  defaultPorts: boolean,
  print: DemoEnvironment['print'],
): Promise<DemoEnvironment> {
  const folder = mkdtempSync(join(tmpdir(), 'cortexgate-'));
  const configFile = join(folder, 'cortexgate.yaml');
  const [agent, service] = [new SampleAgent(), new SampleService()];
  const cleanUp = (): void => {
    agent.close();
    service.close();
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const keys = mapParticipants((participant) => generateKeyPair(NAMES[participant]));
    mkdirSync(join(folder, 'keys'));
    for (const pair of Object.values(keys)) writeKeyFile(keyFileBeside(configFile, pair.name), pair);
    await Promise.all([agent.listen(), service.listen()]);
    const ports = defaultPorts ? await freePorts([8080, 9901, 8081]) : [0, 0, 0];
    writeFileSync(configFile, configFor(configFile, keys, agent.url, service, ports));
    const gateway = await startGateway(configFile, { log: createLog('error') });
    gateway.services.metrics.addProcessMetrics();
    const transports = mapParticipants((participant) => {
      const url = participant === 'operator' || participant === 'owner' ? gateway.adminUrl : gateway.url;
      return new Transport({ url, key: keys[participant], gateway: NAMES.worker, timeout: 30 });
    });
    return {
      gateway,
      agent,
      service,
      configFile,
      keys,
      transports,
      print,
      close: () => gateway.stop().finally(cleanUp),
    };
  } catch (error) {
    cleanUp();
    throw error;
  }
}
