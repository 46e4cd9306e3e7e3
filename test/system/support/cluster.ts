import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { makeCertificate, writeCertificate } from '../../support/certificates.js';
import { scratchFolder } from '../../support/files.js';
import { reservePort } from '../../support/ports.js';
import { output } from './programs.js';

export async function freePorts(count: number) {
  const reserved = await Promise.all(Array.from({ length: count }, reservePort));
  onTestFinished(() => reserved.forEach(({ release }) => release()));
  return reserved.map(({ port }) => port);
}

async function daemon(program: string, flags: object) {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  let stderr = '';
  child.stderr.on('data', (text) => (stderr = (stderr + text).slice(-4000)));
  await once(child, 'spawn');
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    const [code] = await closed;
    if (code !== null) throw new Error(`${program} exited with ${code}: ${stderr}`);
  });
}

/** etcd, an API server and controllers on loopback, for one test. There is no kubelet, so pods stay pending. */
export async function startCluster() {
  const folder = scratchFolder();
  const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
  const [etcdPort, peerPort, port] = await freePorts(3);
  const [etcd, server, token] = [`http://127.0.0.1:${etcdPort}`, `https://127.0.0.1:${port}`, randomUUID()];
  const tls = writeCertificate(folder, 'tls', await makeCertificate());
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const accountKey = write('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const kubeconfig = write(
    'kubeconfig',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': tls.cert } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    }),
  );
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder, 'cache'), HELM_CACHE_HOME: join(folder, 'helm') };
  const kubectl = (words: string, input: object | string = '') =>
    output(['kubectl', ...words.split(' ')], { env, input: typeof input === 'string' ? input : JSON.stringify(input) });

  await daemon('etcd', {
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': `http://127.0.0.1:${peerPort}`,
  });
  await daemon('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': tls.cert,
    'tls-private-key-file': tls.key,
    'token-auth-file': write('tokens.csv', `${token},admin,1,system:masters\n`),
    'authorization-mode': 'RBAC',
    'service-account-issuer': server,
    'service-account-key-file': accountKey,
    'service-account-signing-key-file': accountKey,
    'service-cluster-ip-range': '10.0.0.0/24',
  });
  await expect.poll(() => kubectl('get --raw /readyz'), { timeout: 120_000, interval: 1000 }).toBe('ok');
  await daemon('kube-controller-manager', {
    kubeconfig,
    'secure-port': 0,
    'leader-elect': false,
    controllers: 'deployment,replicaset,statefulset,job,serviceaccount,endpointslice',
  });

  return {
    env,
    port,
    certificate: tls.cert,
    kubectl,
    get: async (words: string) => JSON.parse(await kubectl(`get ${words} -o json`)),
    helm: (words: string) => output(['helm', ...words.split(' ')], { env }),
  };
}
