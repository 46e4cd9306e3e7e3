import { spawnSync } from 'node:child_process';

/** The core of each part. With only two, the agent and PostgreSQL share the load's: the contender always has its own. */
export interface Cores {
  contender: number;
  load: number;
  agent: number;
}

function taskset(...options: string[]): string | undefined {
  const { status, stdout } = spawnSync('taskset', [...options, String(process.pid)], { encoding: 'utf8' });
  return status === 0 ? stdout : undefined;
}

/** From a list such as `0-2,5`. */
function expand(list: string): number[] {
  return list.split(',').flatMap((range) => {
    const [first = 0, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

const moveTo = (core: number): boolean => taskset('-acp', String(core)) !== undefined;

/** Pins this process, which makes the load. Gives nothing where there is no `taskset`, or only one core. */
export function claimCores(): Cores | undefined {
  const allowed = /[\d,-]+(?=\s*$)/.exec(taskset('-cp') ?? '')?.[0];
  const [contender, load, agent] = allowed === undefined ? [] : expand(allowed).reverse();
  if (contender === undefined || load === undefined || !moveTo(load)) return undefined;
  return { contender, load, agent: agent ?? load };
}

/** The processes that `start` makes inherit the agent's core. */
export async function onAgentCore<Started>(cores: Cores | undefined, start: () => Promise<Started>): Promise<Started> {
  if (cores) moveTo(cores.agent);
  try {
    return await start();
  } finally {
    if (cores) moveTo(cores.load);
  }
}
