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
import { ERRANDS } from './errands.js';

const CAST = {
  worker: 'worker.aint',
  planner: 'planner.aint',
  stranger: 'stranger.aint',
  auditor: 'auditor.saint',
  assistant: 'assistant.aint',
  attester: 'lab.saint',
  owner: 'ops.aint',
  operator: 'root.saint',
};
export type Player = keyof typeof CAST;
type Keys = Record<Player, KeyPair>;

/** A real gateway in front of a real agent, in a temporary folder, with new keys. */
export interface Stage {
  gateway: RunningGateway;
  agent: SampleAgent;
  configFile: string;
  keys: Keys;
  /** Each player's signed connection to the proxy port, and the operator's and the owner's to the admin port. */
  as: Record<Player, Transport>;
  say: (...lines: string[]) => void;
  close(): Promise<void>;
}

function forCast<Value>(make: (player: Player) => Value): Record<Player, Value> {
  const players = Object.keys(CAST) as Player[];
  return Object.fromEntries(players.map((player) => [player, make(player)])) as Record<Player, Value>;
}

function configFor(keys: Keys, upstream: string, [listen, admin]: number[]): string {
  const { worker, planner, stranger, auditor, assistant, attester, owner, operator } = keys;
  return stringify({
    name: worker.name,
    upstream,
    listen: `127.0.0.1:${listen}`,
    admin: `127.0.0.1:${admin}`,
    discovery: 'open',
    operators: { [operator.name]: { public_key: operator.key } },
    attesters: { [attester.name]: { public_key: attester.key, attests: ['lane'] } },
    owners: { [owner.name]: { public_key: owner.key, sync_score: 65 } },
    actors: {
      [worker.name]: { public_key: worker.key },
      [planner.name]: { public_key: planner.key, relation: { intents: ['ipoll_push', 'ipoll_push_task'] } },
      [stranger.name]: { public_key: stranger.key },
      [auditor.name]: { public_key: auditor.key, relation: { intents: ['ipoll_push'] } },
      [assistant.name]: {
        public_key: assistant.key,
        owner: owner.name,
        relation: { intents: ERRANDS.map(({ action }) => action) },
      },
    },
    policy: {
      waive_timing: true,
      intents: Object.fromEntries(ERRANDS.map((errand) => [errand.action, { class: errand.class }])),
      routes: ERRANDS.map(({ path, action }) => ({ method: 'POST', path, action })),
    },
  });
}

/** Each port if it is free, and otherwise another. They go into the config, where the command line finds them. */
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

export async function openStage({ usualPorts, say }: { usualPorts: boolean; say: Stage['say'] }): Promise<Stage> {
  const folder = mkdtempSync(join(tmpdir(), 'cortexgate-'));
  const configFile = join(folder, 'cortexgate.yaml');
  const agent = new SampleAgent();
  const clear = (): void => {
    agent.close();
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const keys = forCast((player) => generateKeyPair(CAST[player]));
    mkdirSync(join(folder, 'keys'));
    for (const pair of Object.values(keys)) writeKeyFile(keyFileBeside(configFile, pair.name), pair);
    await agent.listen();
    writeFileSync(configFile, configFor(keys, agent.url, usualPorts ? await freePorts([8080, 9901]) : [0, 0]));
    const gateway = await startGateway(configFile, { log: createLog('error') });
    gateway.services.metrics.addProcessMetrics();
    const as = forCast((player) => {
      const url = player === 'operator' || player === 'owner' ? gateway.adminUrl : gateway.url;
      return new Transport({ url, key: keys[player], gateway: CAST.worker, timeout: 30 });
    });
    return { gateway, agent, configFile, keys, as, say, close: () => gateway.stop().finally(clear) };
  } catch (error) {
    clear();
    throw error;
  }
}
