import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { agentPod, IMAGE, sidecarOf } from '../../kubernetes/pods.js';
import { startLogging } from '../../kubernetes/processes.js';
import { scratchFolder } from '../../support/files.js';
import { BIN } from '../../support/rig.js';
import { freePorts, startCluster } from './cluster.js';

export const CHART = 'deploy/helm/cortexgate';
export const SLOW_POLL = { timeout: 60_000, interval: 500 };

export const asPod = (name, { metadata, spec }) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { ...metadata, name },
  spec,
});

/** Runs the injector with the chart's arguments, Secrets and service account, on the loopback port that the webhook calls. */
export async function runInjector({ get, kubectl, certificate, port, webhookPort }) {
  const { spec } = (await get('-n gate deployment cortexgate-injector')).spec.template;
  const [{ args, volumeMounts }] = spec.containers;
  const [root, account] = [scratchFolder(), scratchFolder()];
  for (const { name, mountPath } of volumeMounts) {
    const { data } = await get(
      `-n gate secret ${spec.volumes.find((volume) => volume.name === name).secret.secretName}`,
    );
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [file, text] of Object.entries<string>(data)) writeFileSync(join(root, mountPath, file), atob(text));
  }
  writeFileSync(join(account, 'token'), await kubectl(`-n gate create token ${spec.serviceAccountName}`));
  writeFileSync(join(account, 'namespace'), 'gate');
  copyFileSync(certificate, join(account, 'ca.crt'));
  const localArgs = args.map((arg) => arg.replace('=/', `=${root}/`).replace('[::]:8443', `127.0.0.1:${webhookPort}`));
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(port) };
  return startLogging([process.execPath, BIN, ...localArgs, `--account=${account}`], env);
}

/** Installs the chart in the namespace `gate`, and creates `agents`. Pod Security is `restricted` in both. */
export async function installChart(...settings: string[]) {
  const [webhookPort] = await freePorts(1);
  const cluster = { ...(await startCluster()), webhookPort };
  const { kubectl, helm, get } = cluster;
  for (const name of ['gate', 'agents']) {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await kubectl('create -f -', { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
  }
  const url = `https://127.0.0.1:${webhookPort}/inject`;
  const values = [`image=${IMAGE}`, `webhook.url=${url}`, 'networkPolicy.namespaces={agents}', ...settings];
  await helm(`install cortexgate ${CHART} -n gate --set ${values.join()}`);
  const injector = await runInjector(cluster);
  const tryPod = async (pod) =>
    JSON.parse(await kubectl('-n agents create --dry-run=server -o json -f -', asPod('a', pod)));
  await expect.poll(async () => sidecarOf(await tryPod(agentPod())), SLOW_POLL).toBeDefined();

  async function podOf(app) {
    await expect.poll(async () => (await get(`-n agents pods -l app=${app}`)).items, SLOW_POLL).toHaveLength(1);
    return (await get(`-n agents pods -l app=${app}`)).items[0];
  }
  return { ...cluster, injector, tryPod, podOf };
}
