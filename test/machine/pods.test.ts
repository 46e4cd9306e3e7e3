import { beforeEach, expect, test } from 'vitest';
import { operator, planner, stranger } from '../support/actors.js';
import {
  apply,
  configMap,
  documentedAgent,
  get,
  inAgent,
  kubectl,
  object,
  podOf,
  prepareCluster,
  rollout,
  serviceUrl,
  WAIT,
} from './cluster.js';
import { sh } from './guest.js';
import { calling, curl, eventually, gatewayConfig, push, writeFile } from './support.js';

const FORGED = { headers: { 'cortex-actor': 'root.saint' } };
const onEveryAddress = (_, agent) => (agent.env = [{ name: 'HOST', value: '0.0.0.0' }]);
const isReady = ({ status }) => status.conditions.some(({ type, status: met }) => type === 'Ready' && met === 'True');

beforeEach(async () => {
  await prepareCluster();
});

test('the documented pod is injected through the Service, is closed, and reloads its ConfigMap', async () => {
  const [{ clientConfig }] = (await get('mutatingwebhookconfiguration cortexgate-injector.cortexgate')).webhooks;
  expect(clientConfig.service.name).toBe('cortexgate-injector');
  expect(await apply([configMap('worker-config', gatewayConfig()), ...documentedAgent('worker')])).not.toContain(
    'Warning',
  );
  await rollout('worker');
  const [url, pod] = [await serviceUrl('worker'), await podOf('worker')];
  await eventually(() => push(url)).toMatchObject({ status: 200, actor: planner.name });
  expect(await push(url, planner, FORGED.headers)).toMatchObject({ status: 401 });
  expect(await inAgent('worker', calling([`http://${pod.status.podIP}:8000`, FORGED]))).toEqual([
    { error: 'ECONNREFUSED' },
  ]);
  expect(await curl(`http://${pod.status.podIP}:8000`, FORGED.headers)).toMatchObject({ status: 0 });

  await apply([configMap('worker-config', gatewayConfig({ actors: {} }))]);
  await eventually(() => push(url)).toMatchObject({ status: 401 });
  const after = await podOf('worker');
  expect([after.metadata.uid, after.status.initContainerStatuses[0].restartCount]).toEqual([pod.metadata.uid, 0]);
});

test('an open pod is reported, and stays unready if it asks to', async () => {
  await apply([configMap('worker-config', gatewayConfig()), ...documentedAgent('strict', {}, onEveryAddress)]);
  const printed = await apply(documentedAgent('open', { 'require-closed': undefined }, onEveryAddress));
  expect(printed).toContain('Warning: Other pods may be able to call port 8000 directly');
  await rollout('open');

  await eventually(async () => (await podOf('strict')).status.containerStatuses[0].ready).toBe(true);
  const { podIP } = (await podOf('strict')).status;
  await eventually(() => curl(`http://${podIP}:15901/readyz/closed`)).toMatchObject({
    status: 503,
    reason: expect.stringContaining(`directly at ${podIP}:8000`),
  });
  expect(isReady(await podOf('strict'))).toBe(false);

  await writeFile('/root/user/cortexgate.yaml', gatewayConfig({ listen: 8080, admin: 9901 }));
  await writeFile(`/root/user/keys/${planner.name}.key.json`, JSON.stringify(planner.keyFile));
  const status = await sh(`cd /root/user
    kubectl -n agents port-forward deployment/open 8080:15080 9901:15901 >/dev/null &
    trap "kill $!" EXIT
    curl -s --retry 60 --retry-delay 2 --retry-connrefused http://127.0.0.1:9901/healthz
    cortexgate status`);
  expect(status).toContain('Warning: The agent can be reached directly');
});

test('with a redirect, a pod whose agent listens on every address is closed', async () => {
  const agent = documentedAgent('redirected', { capture: 'redirect' }, onEveryAddress);
  await apply([configMap('worker-config', gatewayConfig()), ...agent], 'privileged');
  await sh(`kubectl -n privileged rollout status deployment/redirected ${WAIT}`);
  const url = `http://${(await podOf('redirected', 'privileged')).status.podIP}:8000`;
  expect(await push(url, planner, FORGED.headers)).toMatchObject({ status: 401, code: 'unsigned' });
  expect(await push(url)).toMatchObject({ status: 200, actor: planner.name });
});

test("a hold outlives its pod's deletion, and is delivered by the next pod", async () => {
  const actors = { [stranger.name]: { public_key: stranger.publicKey } };
  const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const node = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'Exists' }] };
  const local = { path: (await sh('mktemp -d -p /srv')).trim() };
  const volume = {
    ...storage,
    local,
    capacity: { storage: '1Gi' },
    nodeAffinity: { required: { nodeSelectorTerms: [node] } },
  };
  const [deployment, service] = documentedAgent('kept', { 'state-claim': 'kept' });
  deployment.spec.strategy = { type: 'Recreate' };
  await apply([
    object('PersistentVolume', 'kept', { spec: volume }),
    object('PersistentVolumeClaim', 'kept', {
      metadata: service.metadata,
      spec: { ...storage, resources: { requests: { storage: '1Gi' } } },
    }),
    configMap('worker-config', gatewayConfig({ actors })),
    deployment,
    service,
  ]);
  await rollout('kept');
  const first = await podOf('kept');
  expect(await push(`http://${first.status.podIP}:15080`, stranger)).toMatchObject({ status: 202 });

  await kubectl(`delete pod ${first.metadata.name} ${WAIT}`);
  await eventually(async () => isReady(await podOf('kept'))).toBe(true);
  const second = await podOf('kept');
  const admin = (path, body?) => {
    const proof = operator.rfc9421(body ? 'POST' : 'GET', path, body && JSON.stringify(body));
    return curl(`http://${second.status.podIP}:15901${path}`, proof, body);
  };
  const { holds } = await admin('/admin/holds');
  expect(holds).toMatchObject([{ status: 'held' }]);
  await admin(`/admin/holds/${holds[0].id}/approve`, {});
  await eventually(async () => JSON.stringify(await admin(`/admin/holds/${holds[0].id}`))).toContain(
    second.metadata.name,
  );
});
