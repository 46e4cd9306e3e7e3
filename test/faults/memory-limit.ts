import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Rig } from '../support/rig.js';

const values = readFileSync(new URL('../../deploy/helm/cortexgate/values.yaml', import.meta.url), 'utf8');

/** The chart's memory limit for the sidecar. */
export const LIMIT_MIB = Number(/limits: \{ memory: (\d+)Mi \}/.exec(values)![1]);
/** In a container of that size, Node.js gives the heap half. */
export const HEAP_FLAG = `--max-old-space-size=${LIMIT_MIB / 2}`;
/** The kernel refuses any allocation past RLIMIT_DATA, which ends the gateway. Unlike a cgroup, it needs no privilege. */
export const PRLIMIT_FLAGS = [`--data=${LIMIT_MIB * 2 ** 20}`, '--core=0'];

/**
 * Tells the gateway of the limit, as a container does, so that it sizes the thread that loads a config. `HEAP_FLAG` would
 * override that size. Nothing enforces this limit, so a test must check the peak.
 */
export const REPORTED_LIMIT = `--import=data:text/javascript,process.constrainedMemory=()=>${LIMIT_MIB * 2 ** 20}`;

export async function spawnLimited(edit?: Parameters<typeof Rig.prepare>[0]) {
  const rig = await (await Rig.prepare(edit)).spawn([HEAP_FLAG]);
  execFileSync('prlimit', [...PRLIMIT_FLAGS, `--pid=${rig.child!.pid}`]);
  return rig;
}

/** The most that the gateway has ever had resident, as the kernel recorded it. */
export function peakResidentMiB(rig: Rig) {
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${rig.child!.pid}/status`, 'utf8'))![1]) / 1024);
}
