// Runs shell commands in the machine, through QEMU's guest agent. As a program, it runs its argument.
import { randomInt } from 'node:crypto';
import { on } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const ENVIRONMENT = ['HOME=/root', 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'];
/** The first call waits for the machine to boot. */
const ANSWER_MILLISECONDS = 900_000;

/** The guest agent takes one connection at a time. `guest-sync` marks where the answers to this one begin. */
async function ask(execute, parameters) {
  const socket = connect(join(process.env.MACHINE_FOLDER, 'agent.sock'));
  const lines = on(createInterface(socket), 'line', { signal: AbortSignal.timeout(ANSWER_MILLISECONDS) });
  const id = randomInt(2 ** 40);
  const send = (name, given) => socket.write(`${JSON.stringify({ execute: name, arguments: given })}\n`);
  let isSynced = false;
  try {
    send('guest-sync', { id });
    for await (const [line] of lines) {
      if (isSynced) {
        const answer = JSON.parse(line);
        if (answer.error) throw new Error(`the guest agent refused: ${answer.error.desc}`);
        return answer.return;
      }
      isSynced = line.includes(String(id));
      if (isSynced) send(execute, parameters);
    }
  } finally {
    socket.destroy();
  }
}

/** Returns the standard output of a bash script. If it fails, the error includes all its output. */
export async function sh(script, input = '') {
  const { pid } = await ask('guest-exec', {
    path: '/bin/bash',
    arg: ['-euo', 'pipefail', '-c', script],
    env: ENVIRONMENT,
    ...(input && { 'input-data': Buffer.from(input).toString('base64') }),
    'capture-output': true,
  });
  for (let pause = 250; ; pause = Math.min(pause * 1.5, 4000)) {
    await sleep(pause);
    const status = await ask('guest-exec-status', { pid });
    if (!status.exited) continue;
    const [stdout, stderr] = ['out-data', 'err-data'].map((key) => Buffer.from(status[key] ?? '', 'base64').toString());
    if (status.exitcode === 0) return stdout;
    throw new Error(`${script}\nfailed (${status.exitcode ?? status.signal}): ${stdout}${stderr}`);
  }
}

if (process.argv[1] === import.meta.filename) process.stdout.write(await sh(process.argv[2]));
