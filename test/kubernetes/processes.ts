import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../support/files.js';
import { BIN } from '../support/rig.js';
import { environmentOf, sidecarOf } from './pods.js';

/** Starts a process that logs JSON lines, and waits for `ready`. It is killed when the test ends. */
export async function startLogging([program, ...args]: string[], env = {}) {
  const child = spawn(program!, args, {
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'close').then(([code]) => code);
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), exited);
  onTestFinished(async () => {
    await stop('SIGKILL');
  });
  const logs: any[] = [];
  const ready = await new Promise<any>((resolve, reject) => {
    exited.then((code) => reject(new Error(`${program} exited with ${code}`)), reject);
    createInterface(child.stdout).on('line', (line) => {
      logs.push(JSON.parse(line));
      if (logs.at(-1).msg === 'ready') resolve(logs.at(-1));
    });
  });
  return { ready, stop, logged: (words: string) => logs.filter(({ msg }) => msg.includes(words)) };
}

/**
 * Does the kubelet's part for the sidecar: fills its mounts under a scratch root, resolves its environment, and runs its
 * arguments. `objects` are ConfigMaps and Secrets by name, and tokens by audience. With a `namespace` command it listens where the patch says;
 * without one, on free ports of loopback.
 */
export async function runSidecar(pod, objects, podAddresses: string[], namespace?: string[]) {
  const root = scratchFolder();
  const sidecar = sidecarOf(pod);
  for (const { name, mountPath } of sidecar.volumeMounts) {
    const volume = pod.spec.volumes.find((candidate) => candidate.name === name);
    const sources = volume.projected?.sources.map(
      ({ configMap, secret, serviceAccountToken }) => (configMap ?? secret)?.name ?? serviceAccountToken.audience,
    );
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const source of sources ?? (volume.secret ? [volume.secret.secretName] : []))
      for (const [key, text] of Object.entries<string>(objects[source]))
        writeFileSync(join(root, mountPath, key), text);
  }

  const env = { ...objects[sidecar.envFrom?.[0].secretRef.name], ...environmentOf(sidecar) };
  for (const { name, value = '', valueFrom } of sidecar.env) {
    if (valueFrom?.fieldRef.fieldPath === 'status.podIPs') env[name] = podAddresses.join();
    else if (value.startsWith('/')) env[name] = join(root, value);
    else if (value.startsWith('[::]:') && !namespace) env[name] = '127.0.0.1:0';
  }
  return { root, ...(await startLogging([...(namespace ?? []), process.execPath, BIN, ...sidecar.args], env)) };
}
