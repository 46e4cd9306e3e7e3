import { spawnSync } from 'node:child_process';

/** The core of each part. With only two, the agent shares the load's: the contender always has its own. */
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

/** Pins this process, which makes the load. Gives nothing where there is no `taskset`, or only one core. */
export function claimCores(): Cores | undefined {
  const allowed = /[\d,-]+(?=\s*$)/.exec(taskset('-cp') ?? '')?.[0];
  const [contender, load, agent] = allowed === undefined ? [] : expand(allowed).reverse();
  if (contender === undefined || load === undefined || taskset('-acp', String(load)) === undefined) return undefined;
  return { contender, load, agent: agent ?? load };
}
