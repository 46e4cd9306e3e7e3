import { spawnSync } from 'node:child_process';

/** The proxy always has a core to itself. With only two cores, the agent and PostgreSQL share the load generator's. */
export interface Cores {
  proxy: number;
  load: number;
  agent: number;
}

function taskset(...options: string[]): string | undefined {
  const { status, stdout } = spawnSync('taskset', [...options, String(process.pid)], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

/** Expands a CPU list such as `0-2,5`. */
function expand(list: string): number[] {
  return list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

const pinTo = (core: number): boolean => taskset('-acp', String(core)) !== undefined;

/** Pins this process, which generates the load. Returns undefined if there is no `taskset`, or only one core. */
export function assignCores(): Cores | undefined {
  const allowed = /[\d,-]+(?=\s*$)/.exec(taskset('-cp') ?? '')?.[0];
  const [proxy, load, agent] = allowed === undefined ? [] : expand(allowed).reverse();
  if (proxy === undefined || load === undefined || !pinTo(load)) return undefined;
  return { proxy, load, agent: agent ?? load };
}

/** The processes that `start` makes inherit the agent's core. */
export async function onAgentCore<Started>(cores: Cores | undefined, start: () => Promise<Started>): Promise<Started> {
  if (cores) pinTo(cores.agent);
  try {
    return await start();
  } finally {
    if (cores) pinTo(cores.load);
  }
}
