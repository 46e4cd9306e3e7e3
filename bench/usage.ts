// Reads CPU and memory usage from Linux's /proc. On other systems each figure is NaN, and is shown as unknown.
import { existsSync, readdirSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;
const HAS_PROC = existsSync('/proc/self/stat');
const HAS_SCHEDSTAT = existsSync('/proc/self/schedstat');

export const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);

/** Returns '' on failure, because a process or a thread can end between being listed and being read. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

/** Returns the fields of /proc/PID/stat after the process name, which may contain spaces. The first is the state. */
const statOf = (pid: number): number[] =>
  read(`${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number);

export function withDescendants(roots: readonly number[]): number[] {
  const all = HAS_PROC ? readdirSync('/proc').map(Number).filter(Number.isInteger) : [];
  const parents = new Map(all.map((pid) => [pid, statOf(pid)[1]]));
  const tree = (pid: number): number[] => [pid, ...all.filter((other) => parents.get(other) === pid).flatMap(tree)];
  return roots.flatMap(tree);
}

function cpuSecondsOf(pid: number): number {
  if (!HAS_SCHEDSTAT) return sum(statOf(pid).slice(11, 13)) / TICKS_PER_SECOND;
  const threads = existsSync(`/proc/${pid}`) ? readdirSync(`/proc/${pid}/task`) : [];
  return sum(threads.map((thread) => Number(read(`${pid}/task/${thread}/schedstat`).split(' ')[0]))) / 1e9;
}

/** User and system time, summed over all threads. */
export const cpuSeconds = (pids: readonly number[]): number => (HAS_PROC ? sum(pids.map(cpuSecondsOf)) : NaN);

/** The current (VmRSS) or peak (VmHWM) resident memory, in millions of bytes. */
export function residentMegabytes(pids: readonly number[], field: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  const pattern = new RegExp(`^${field}:\\s*(\\d+)`, 'm');
  return (sum(pids.map((pid) => Number(pattern.exec(read(`${pid}/status`))?.[1]))) * 1024) / 1e6;
}

/** The total idle time of a core, including I/O wait. */
export function idleSeconds(core: number | undefined): number {
  const [, idle, waiting] = new RegExp(`^cpu${core} \\d+ \\d+ \\d+ (\\d+) (\\d+)`, 'm').exec(read('stat')) ?? [];
  return (Number(idle) + Number(waiting)) / TICKS_PER_SECOND;
}

/** Returns a function that gives the hypervisor's steal time since this call, as a share of all non-idle CPU time. */
export function watchSteal(): () => number {
  const ticks = (): { stolen: number; nonIdle: number } => {
    const [user = NaN, nice = 0, system = 0, , , irq = 0, softIrq = 0, stolen = NaN] = read('stat')
      .split(/\s+/, 9)
      .slice(1)
      .map(Number);
    return { stolen, nonIdle: sum([user, nice, system, irq, softIrq, stolen]) };
  };
  const before = ticks();
  return () => {
    const now = ticks();
    return (now.stolen - before.stolen) / (now.nonIdle - before.nonIdle);
  };
}
