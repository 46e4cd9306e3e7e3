// What processes and cores have used, from Linux's /proc. Elsewhere each figure is NaN, and is shown as unknown.
import { existsSync, readdirSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;
const HAS_PROC = existsSync('/proc/self/stat');
const HAS_SCHEDSTAT = existsSync('/proc/self/schedstat');

export const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);

/** A process or a thread can end between being listed and being read. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

/** The fields after the name, which may hold spaces. The first is the state. */
const statOf = (pid: number): number[] =>
  read(`${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number);

export function withDescendants(roots: readonly number[]): number[] {
  const all = HAS_PROC ? readdirSync('/proc').map(Number).filter(Number.isInteger) : [];
  const parents = new Map(all.map((pid) => [pid, statOf(pid)[1]]));
  const family = (pid: number): number[] => [pid, ...all.filter((other) => parents.get(other) === pid).flatMap(family)];
  return roots.flatMap(family);
}

function cpuSecondsOf(pid: number): number {
  if (!HAS_SCHEDSTAT) return sum(statOf(pid).slice(11, 13)) / TICKS_PER_SECOND;
  const threads = existsSync(`/proc/${pid}`) ? readdirSync(`/proc/${pid}/task`) : [];
  return sum(threads.map((thread) => Number(read(`${pid}/task/${thread}/schedstat`).split(' ')[0]))) / 1e9;
}

/** User and system time, of all threads. */
export const cpuSeconds = (pids: readonly number[]): number => (HAS_PROC ? sum(pids.map(cpuSecondsOf)) : NaN);

/** Resident now, or at its highest, in millions of bytes. */
export function residentMegabytes(pids: readonly number[], field: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  const pattern = new RegExp(`^${field}:\\s*(\\d+)`, 'm');
  return (sum(pids.map((pid) => Number(pattern.exec(read(`${pid}/status`))?.[1]))) * 1024) / 1e6;
}

/** For how long a core has had nothing to run, which includes waiting for a disk. */
export function idleSeconds(core: number | undefined): number {
  const [, idle, waiting] = new RegExp(`^cpu${core} \\d+ \\d+ \\d+ (\\d+) (\\d+)`, 'm').exec(read('stat')) ?? [];
  return (Number(idle) + Number(waiting)) / TICKS_PER_SECOND;
}

/** Starts a watch. It tells for what share of the time that they wanted to run the cores were kept waiting by a hypervisor. */
export function watchSteal(): () => number {
  const ticks = (): { stolen: number; wanted: number } => {
    const [user = NaN, nice = 0, system = 0, , , irq = 0, softIrq = 0, stolen = NaN] = read('stat')
      .split(/\s+/, 9)
      .slice(1)
      .map(Number);
    return { stolen, wanted: sum([user, nice, system, irq, softIrq, stolen]) };
  };
  const before = ticks();
  return () => {
    const now = ticks();
    return (now.stolen - before.stolen) / (now.wanted - before.wanted);
  };
}
