import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { injectManifest } from '../../src/kubernetes/manifest.js';
import { podWith, YAML_CASES } from '../kubernetes/yaml-cases.js';
import { agentPod, DEFAULTS, IMAGE, injected, localConfig, sidecarOf } from '../kubernetes/pods.js';
import { runSidecar } from '../kubernetes/processes.js';
import { planner } from '../support/actors.js';
import { exampleIn } from '../support/examples.js';
import { BIN, messageFrom, PUSH } from '../support/rig.js';
import { asPod, CHART, installChart, runInjector, SLOW_POLL } from './support/chart.js';
import { makePodNetwork, POD_ADDRESSES, POD_HOSTS } from './support/namespaces.js';
import { output } from './support/programs.js';

const TOKEN_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

test('the documented Deployment is injected in a restricted namespace, and its sidecar guards an agent', async () => {
  const { kubectl, get, podOf } = await installChart();
  const items = exampleIn('kubernetes.md', 'kind: Deployment');
  if (JSON.parse(await kubectl('get --raw /version')).minor === '29')
    delete items[0].spec.template.spec.containers[0].lifecycle;
  await kubectl('-n agents apply -f -', { apiVersion: 'v1', kind: 'List', items });
  const pod = await podOf('worker');
  const sidecar = sidecarOf(pod);
  expect(sidecar).toMatchObject({ image: IMAGE, restartPolicy: 'Always' });
  const atTokenFolder = ({ volumeMounts }) =>
    pod.spec.volumes.find(({ name }) => name === volumeMounts.find(({ mountPath }) => mountPath === TOKEN_FOLDER).name);
  expect(atTokenFolder(sidecar)).toEqual({ name: 'cortexgate-no-token', emptyDir: {} });
  expect(atTokenFolder(pod.spec.containers[0]).projected.sources[0]).toHaveProperty('serviceAccountToken');
  expect(pod.spec.containers[0].volumeMounts).toHaveLength(1);

  // With an address, as a kubelet would report it, the Service's named target resolves to the gateway's port.
  const status = JSON.stringify({ status: { podIP: POD_ADDRESSES[0], podIPs: [{ ip: POD_ADDRESSES[0] }] } });
  await kubectl('-n agents patch service worker -p {"spec":{"publishNotReadyAddresses":true}}');
  await kubectl(`-n agents patch pod ${pod.metadata.name} --subresource=status -p ${status}`);
  const servedPorts = async () => (await get('-n agents endpointslices')).items.flatMap(({ ports }) => ports ?? []);
  await expect.poll(servedPorts, SLOW_POLL).toMatchObject([{ port: sidecar.ports[0].containerPort }]);
  const [{ port }] = await servedPorts();
  const policy = await get('-n agents networkpolicy cortexgate-gateway-only');
  expect(policy.spec.ingress).toEqual([{ ports: [{ port, protocol: 'TCP' }] }]);
  expect(pod.metadata.labels).toMatchObject(policy.spec.podSelector.matchLabels);

  const network = await makePodNetwork();
  await runSidecar(pod, { 'worker-config': { 'cortexgate.yaml': localConfig() } }, POD_ADDRESSES, network.pod.enter);
  const agent = await network.pod.startAgent('127.0.0.1');
  const send = (at, path, options?) => network.caller.fetch(`http://${POD_HOSTS[0]}:${at}${path}`, options);
  const push = (headers) => send(port, PUSH, { method: 'POST', headers, body: messageFrom(planner) });
  expect((await push({})).status).toBe(401);
  expect(await push(planner.jis())).toEqual({ status: 200, text: 'agent' });
  expect(await send(8000, PUSH)).toEqual({ error: 'ECONNREFUSED' });
  for (const { httpGet } of [sidecar.startupProbe, sidecar.livenessProbe, pod.spec.containers[0].readinessProbe])
    expect((await send(httpGet.port, httpGet.path)).status).toBe(200);
  await expect.poll(async () => (await send(15901, sidecar.readinessProbe.httpGet.path)).status).toBe(200);
  await expect.poll(() => agent.logged('received').map(({ url }) => url)).toEqual([PUSH, '/health']);
});

test('the certificate survives an upgrade, and no pod that opts in starts without a sidecar', async () => {
  const cluster = await installChart();
  const { kubectl, helm, get, tryPod, podOf } = cluster;
  await expect.poll(async () => (await get('-n gate pods')).items, SLOW_POLL).toHaveLength(2);
  expect((await get('-n gate pdb cortexgate-injector')).spec.maxUnavailable).toBe(1);

  const trust = async () => [
    (await get('-n gate secret cortexgate-injector-tls')).data,
    (await get('mutatingwebhookconfiguration cortexgate-injector.gate')).webhooks[0].clientConfig.caBundle,
  ];
  const before = await trust();
  await helm(`upgrade cortexgate ${CHART} -n gate --reuse-values --set sidecar.resources.limits.cpu=2`);
  expect(await trust()).toEqual(before);
  expect(sidecarOf(await tryPod(agentPod())).resources.limits.cpu).toBeUndefined();

  const labelled = (value) => ({ ...agentPod(), metadata: { labels: { 'cortexgate/inject': value } } });
  await expect(tryPod(agentPod({ config: undefined }))).rejects.toThrow('cortexgate/config: is required');
  await expect(tryPod(labelled('yes'))).rejects.toThrow('must be "true" or "false"');
  await expect(tryPod(agentPod({ capture: 'redirect' }))).rejects.toThrow(/violates PodSecurity.*NET_ADMIN/s);
  const redirected = JSON.parse(await kubectl('create -o json -f -', asPod('a', agentPod({ capture: 'redirect' }))));
  expect(redirected.spec.initContainers.map(({ name }) => name)).toEqual(['cortexgate-capture', 'cortexgate']);
  const unlabelled = agentPod();
  delete unlabelled.metadata.labels;
  await kubectl('-n agents create -f -', asPod('bare', unlabelled));
  await expect(kubectl('-n agents label pod bare cortexgate/inject=true')).rejects.toThrow('create it anew');

  // A manifest that the command line has injected passes the webhook as it is.
  const template = agentPod({
    port: 'http',
    secret: 'a',
    'tls-secret': 'b',
    'env-secret': 'c',
    'state-volume': 'gate',
  });
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const spec = {
    selector: { matchLabels: { app: 'worker' } },
    template,
    volumeClaimTemplates: [{ metadata: { name: 'gate' }, spec: claim }],
  };
  const input = JSON.stringify({ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'worker' }, spec });
  const manifest = await output([process.execPath, BIN, 'inject', '-f', '-', '--image=localhost/other:1'], { input });
  await kubectl('-n agents create -f -', manifest);
  expect((await podOf('worker')).spec.initContainers).toMatchObject([{ image: 'localhost/other:1' }]);

  // kubectl prints warnings on standard error, which this flag turns into a failure.
  const deploy = (template, more = {}) =>
    kubectl('-n agents create --dry-run=server --warnings-as-errors -f -', {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'a' },
      spec: { selector: spec.selector, template, ...more },
    });
  await expect(deploy(agentPod())).rejects.toThrow('Warning: Other pods may be able to call port 8000 directly');
  await expect(deploy(agentPod({ port: 'web' }))).rejects.toThrow(/Warning: cannot inject .* named web/);
  await expect(deploy(agentPod({ 'state-claim': 'kept' }), { replicas: 2 })).rejects.toThrow(
    /denied.*2 pods cannot share/,
  );
  await deploy(agentPod({ 'require-closed': 'true' }));
  const job = { spec: { template: agentPod({}, (pod) => (pod.restartPolicy = 'Never')) } };
  const cronJob = {
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: { name: 'a' },
    spec: { schedule: '@daily', jobTemplate: job },
  };
  await expect(kubectl('-n agents create --dry-run=server --warnings-as-errors -f -', cronJob)).rejects.toThrow(
    'port 8000',
  );

  await cluster.injector.stop();
  await deploy(agentPod());
  await expect(tryPod(agentPod())).rejects.toThrow('failed calling webhook');
  for (const pod of [unlabelled, labelled('false')]) expect((await tryPod(pod)).spec.initContainers).toBeUndefined();
  await kubectl('-n agents annotate pod worker-0 still=editable');
  await runInjector(cluster);
  expect(sidecarOf(await tryPod(agentPod())).resources.limits.cpu).toBe('2');
});

test('kubectl reads each unusual piece of YAML as inject does, before and after injection', async () => {
  const manifest = YAML_CASES.map(([extra]) => podWith(extra)).join('---\n');
  for (const input of [manifest, injectManifest(manifest, DEFAULTS).text]) {
    const printed = await output('kubectl annotate --local -f - -o json read=yes'.split(' '), { input });
    const pods = JSON.parse(`[${printed.replaceAll('}\n{', '},{')}]`);
    expect(pods.map(({ extra }) => extra)).toEqual(YAML_CASES.map(([, meaning]) => meaning));
    expect(pods.filter(({ spec }) => spec.initContainers)).toHaveLength(input === manifest ? 0 : YAML_CASES.length);
  }
});

async function renderChart(values, version = '1.34.0') {
  const text = await output([
    'helm',
    'template',
    'cortexgate',
    CHART,
    '-n',
    'gate',
    '--kube-version',
    version,
    '--set',
    values,
  ]);
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  return (kind, name?) =>
    objects.findLast((object) => object?.kind === kind && (!name || object.metadata.name === name));
}

test("the chart's own certificate names the Service, and is signed by the webhook's authority", async () => {
  const find = await renderChart(`image=${IMAGE}`);
  const { service, caBundle } = find('MutatingWebhookConfiguration').webhooks[0].clientConfig;
  const certificate = new X509Certificate(atob(find('Secret', 'cortexgate-injector-tls').data['tls.crt']));
  expect(find('Service').metadata).toMatchObject({ name: service.name, namespace: service.namespace });
  expect(certificate.checkHost(`${service.name}.gate.svc`)).toBeDefined();
  expect(certificate.verify(new X509Certificate(atob(caBundle)).publicKey)).toBe(true);
  await expect(renderChart('injector.replicas=3')).rejects.toThrow('set image');
});

test("cert-manager's certificate is the one that is mounted and trusted, and the PodMonitor finds the admin port", async () => {
  const find = await renderChart(`image=${IMAGE},certificate.certManager.enabled=true,podMonitor.enabled=true`);
  const [{ metadata, spec }, webhook] = [find('Certificate'), find('MutatingWebhookConfiguration')];
  expect(find('Secret', 'cortexgate-injector-tls')).toBeUndefined();
  expect(spec.dnsNames).toEqual(['cortexgate-injector.gate.svc']);
  expect(find('Deployment').spec.template.spec.volumes[0].secret.secretName).toBe(spec.secretName);
  expect(webhook.metadata.annotations['cert-manager.io/inject-ca-from']).toBe(`gate/${metadata.name}`);
  expect(webhook.webhooks[0].clientConfig.caBundle).toBeUndefined();
  expect(find('PodMonitor').spec.podMetricsEndpoints[0].port).toBe(sidecarOf(injected(agentPod())).ports[1].name);
});

test('without identities the injector has no role and no token, and on 1.29 it pauses with a command', async () => {
  const find = await renderChart(`image=${IMAGE},identity.enabled=false`, '1.29.4');
  const { automountServiceAccountToken, containers } = find('Deployment').spec.template.spec;
  expect([automountServiceAccountToken, find('ClusterRole'), find('Role')]).toEqual([false, undefined, undefined]);
  expect(containers[0].args).toContain('--kube-version=1.29');
  expect(Object.keys(containers[0].lifecycle.preStop)).toEqual(['exec']);
});
