import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Reading } from './servers/probe.js';

export interface RunningServer {
  url: string;
  /** What it has done since the last reading. */
  read(): Promise<Reading>;
  stop(): Promise<void>;
}

function nextMessage<Message>(child: ChildProcess, exited: Promise<unknown>, name: string): Promise<Message> {
  return Promise.race([
    once(child, 'message').then(([message]) => message as Message),
    exited.then(() => Promise.reject(new Error(`bench/servers/${name}.ts has exited`))),
  ]);
}

/** Runs one of `servers/` in a process of its own. Its log is still written, and thrown away. */
export async function startServer(name: string, args: string[], core: number | undefined): Promise<RunningServer> {
  const script = fileURLToPath(new URL(`servers/${name}.ts`, import.meta.url));
  const node = ['--import', import.meta.resolve('tsx'), script, ...args];
  const [command, commandArgs] =
    core === undefined ? [process.execPath, node] : ['taskset', ['-c', String(core), process.execPath, ...node]];
  const child = spawn(command, commandArgs, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  return {
    url: await nextMessage<string>(child, exited, name),
    read() {
      child.send('read', () => undefined);
      return nextMessage<Reading>(child, exited, name);
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}
