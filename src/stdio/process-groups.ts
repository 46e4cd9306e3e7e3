import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';

/** Windows has no process groups. There, Node.js ends a child with its parent unless the child is detached. */
export const HAS_GROUPS = process.platform !== 'win32';

/** Reads `+pid` and `-pid` lines. Its input ends when its parent does, however that happens. */
const WATCHDOG = `
const groups = new Set();
const signalAll = (signal) => groups.forEach((group) => { try { process.kill(-group, signal); } catch {} });
process.title = 'cortexgate-watchdog';
require('node:readline').createInterface(process.stdin)
  .on('line', (line) => (line[0] === '+' ? groups.add(Number(line)) : groups.delete(-line)))
  .on('close', () => { signalAll('SIGTERM'); if (groups.size > 0) setTimeout(signalAll, 1000, 'SIGKILL'); });
`;

const watched = new Set<number>();
let watchdog: ChildProcessByStdio<Writable, null, null> | undefined;

function startWatchdog(): void {
  // Detached, so that a signal to this process's own group does not end it too.
  const started = spawn(process.execPath, ['--eval', WATCHDOG], {
    detached: true,
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  started.on('error', () => (watchdog = undefined));
  started.on('exit', (_code, signal) => {
    watchdog = undefined;
    if (signal && watched.size > 0) startWatchdog();
  });
  started.unref();
  // Without a pid the spawn has failed, and there may be no pipe. The next server tries again.
  if (started.pid === undefined) return;
  started.stdin.on('error', () => undefined).write([...watched].map((pid) => `+${pid}\n`).join(''));
  watchdog = started;
}

/** Has a separate process end the group that `pid` leads, if this process ends first, even by `kill -9`. */
export function watchGroup(pid: number): void {
  if (!HAS_GROUPS) return;
  watched.add(pid);
  if (watchdog) watchdog.stdin.write(`+${pid}\n`);
  else startWatchdog();
}

/** Call it as soon as the group has ended, because the system may then reuse its id. */
export function forgetGroup(pid: number): void {
  if (watched.delete(pid)) watchdog?.stdin.write(`-${pid}\n`);
}

export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(HAS_GROUPS ? -pid : pid, signal);
  } catch {
    // The group has already ended.
  }
}
