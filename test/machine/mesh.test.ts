import { beforeAll, beforeEach, expect, test } from 'vitest';
import { exampleIn } from '../support/examples.js';
import { PUSH } from '../support/rig.js';
import {
  apply,
  CHART,
  configMap,
  documentedAgent,
  get,
  inAgent,
  injectorRollout,
  kubectl,
  object,
  podOf,
  prepareCluster,
  rollout,
  WAIT,
} from './cluster.js';
import { sh } from './guest.js';
import {
  calling,
  certificateFor,
  curl,
  eventually,
  PAYMENTS_KEY,
  paymentsService,
  PROXY_PASSWORD,
  quote,
} from './support.js';

const OUTBOUND = 'http://127.0.0.1:8081';
const messageTo = (name) => JSON.stringify({ to_agent: `${name}.agents.aint`, content: 'Hello' });
const pushTo = (name) => [OUTBOUND + PUSH, { method: 'POST', body: messageTo(name) }];
const attesters = async () =>
  JSON.parse(
    await sh('kubectl get --raw /api/v1/namespaces/cortexgate/services/https:cortexgate-injector:https/proxy/attester'),
  );

/** The config of the Kubernetes page, with the injector's public keys. */
async function meshConfig() {
  const [config] = exampleIn('kubernetes.md', 'attesters:');
  Object.assign(config.attesters['cluster.saint'], (await attesters())['cluster.saint']);
  return config;
}

async function startAgents(names: string[], annotations = {}) {
  const member = (name) => [
    object('ServiceAccount', name),
    ...documentedAgent(
      name,
      { config: 'mesh', identity: 'service-account', ...annotations },
      (spec) => (spec.serviceAccountName = name),
    ),
  ];
  await apply(names.flatMap(member));
  for (const name of names) await rollout(name);
}

/** Has `from` send messages to `to` for as long as the script runs. Returns how often each outcome came. */
async function whileCalling(from, to, script) {
  const repeat = `node /programs/repeat.js ${OUTBOUND + PUSH} ${quote(messageTo(to))}`;
  const outcomes = await sh(
    `{ sleep 20; ${script}; sleep 20; } 3>&1 >&2 | kubectl -n agents exec -i deployment/${from} -c agent -- ${repeat}`,
  );
  console.log(outcomes.trim());
  return Object.keys(JSON.parse(outcomes));
}

async function startPair() {
  await startAgents(['planner', 'worker']);
  await eventually(() => inAgent('planner', calling(pushTo('worker')))).toMatchObject([{ status: 200 }]);
}

// Pods take long to start, so these scenarios share two.
beforeAll(async () => {
  await prepareCluster(['planner', 'worker']);
});

beforeEach(async () => {
  await sh(`kubectl -n cortexgate scale deployment/cortexgate-injector --replicas=1; ${injectorRollout}`);
  await apply([configMap('mesh', JSON.stringify(await meshConfig()))]);
});

test('a Job that only calls is signed for, and ends', async () => {
  await startPair();
  const [job] = documentedAgent(
    'nightly',
    { config: 'mesh', identity: 'service-account', port: undefined, 'require-closed': undefined },
    (spec, agent) => {
      Object.assign(spec, { serviceAccountName: 'nightly', restartPolicy: 'Never' });
      const command = ['node', '/programs/call.js', JSON.stringify([pushTo('worker')])];
      Object.assign(agent, { command, ports: undefined, readinessProbe: undefined, lifecycle: undefined });
    },
  );
  await apply([
    object('ServiceAccount', 'nightly'),
    { ...job, apiVersion: 'batch/v1', kind: 'Job', spec: { template: job.spec.template } },
  ]);
  await kubectl(`wait --for=condition=Complete job/nightly ${WAIT}`);
  expect(JSON.parse(await kubectl('logs job/nightly -c agent'))).toMatchObject([
    { status: 200, actor: 'nightly.agents.aint' },
  ]);
  expect((await podOf('nightly')).status.initContainerStatuses[0].state.terminated.exitCode).toBe(0);
});

test('a rolling update loses no request', async () => {
  await startPair();
  const before = (await podOf('worker')).metadata.name;
  const outcomes = await whileCalling(
    'planner',
    'worker',
    `kubectl -n agents rollout restart deployment/worker
    kubectl -n agents rollout status deployment/worker ${WAIT}
    kubectl -n agents wait --for=delete pod/${before} ${WAIT}`,
  );
  expect(outcomes).toEqual([`200 ${before}`, `200 ${(await podOf('worker')).metadata.name}`]);
});

test("the injector's key is rotated with no refused request, and pods go on calling while it is down", async () => {
  await startPair();
  const answered = [`200 ${(await podOf('worker')).metadata.name}`];
  const before = (await attesters())['cluster.saint'];
  const generation = Number(/--attester-key=\D+(\d+)/.exec(await kubectl('-n cortexgate get deployments -o json'))![1]);
  const rotate = `helm upgrade cortexgate ${CHART} -n cortexgate --reuse-values --set injector.replicas=1,identity.generation=${generation + 1}`;
  expect(await whileCalling('planner', 'worker', `${rotate}; ${injectorRollout}; sleep 30`)).toEqual(answered);
  expect((await attesters())['cluster.saint'].public_key).toBe(before.other_keys[0]);

  // Once the worker has this config, it refuses every document of the old key.
  await apply([configMap('mesh', JSON.stringify(await meshConfig()))]);
  await eventually(() => kubectl('logs deployment/worker -c cortexgate')).toContain('config reloaded');
  const stop = `kubectl -n cortexgate scale deployment/cortexgate-injector --replicas=0
    kubectl -n cortexgate wait --for=delete pods --all ${WAIT}`;
  expect(await whileCalling('planner', 'worker', stop)).toEqual(answered);
  await eventually(async () => curl(`http://${(await podOf('planner')).status.podIP}:15901/readyz`)).toMatchObject({
    status: 200,
    warnings: [expect.stringContaining('Its calls will be refused from')],
  });
});

// No network plugin here enforces a NetworkPolicy, so this shows only that the gateway's own way out works.
test("the outbound page's recipe gives the service's key and the proxy's password to the sidecar alone", async () => {
  const host = 'payments.egress.svc';
  const tls = await certificateFor(host);
  const plain = (name, port, program, variables) => {
    const [deployment, service] = documentedAgent(name, {}, (_, agent) => {
      const env = Object.entries(variables).map(([key, value]) => ({ name: key, value }));
      Object.assign(agent, { env, command: ['node', program], readinessProbe: { tcpSocket: { port } } });
    });
    deployment.spec.template.metadata.labels['cortexgate/inject'] = 'false';
    return [deployment, { ...service, spec: { ...service.spec, ports: [{ port }] } }];
  };
  await apply(
    [
      ...plain('proxy', 3128, '/programs/proxy.js', { PROXY_PASSWORD }),
      ...plain('payments', 8000, '/programs/agent.js', { ...tls, PAYMENTS_KEY, HOST: '0.0.0.0' }),
    ],
    'egress',
  );

  const config = await meshConfig();
  config.outbound.services = { payments: paymentsService(host) };
  const HTTPS_PROXY = `http://gateway:${PROXY_PASSWORD}@proxy.egress.svc:3128`;
  const [policy] = exampleIn('outbound.md', 'kind: NetworkPolicy');
  policy.metadata.labels = { scenario: '' };
  await apply([
    policy,
    configMap('buyer', JSON.stringify(config), { 'ca.pem': tls.CERT }),
    object('Secret', 'worker-env', {
      stringData: { PAYMENTS_KEY, HTTPS_PROXY, NODE_EXTRA_CA_CERTS: '/etc/cortexgate/ca.pem' },
    }),
  ]);
  await startAgents(['buyer'], { config: 'buyer', 'env-secret': 'worker-env' });
  await eventually(() => inAgent('buyer', calling([`${OUTBOUND}/services/payments/charges`]))).toMatchObject([
    { status: 200, hasKey: true },
  ]);
  expect(await sh('kubectl -n egress logs deployment/proxy')).toContain(`tunnel to ${host}:8000`);
  const environment = await kubectl('exec deployment/buyer -c agent -- env');
  expect(environment).toContain('HOSTNAME=buyer-');
  await sh('kubectl -n agents delete deployment/buyer secret/worker-env; kubectl -n egress delete deployments --all');
  for (const secret of [PAYMENTS_KEY, PROXY_PASSWORD]) expect(environment).not.toContain(secret);
});

test('pods with one config and no keys call each other, and one command revokes one of them', async () => {
  await startPair();
  expect((await get('secrets')).items).toEqual([]);
  const answer = (from, to) => [{ status: 200, actor: `${from}.agents.aint`, pod: expect.stringContaining(`${to}-`) }];
  expect(await inAgent('worker', calling(pushTo('planner')))).toMatchObject(answer('worker', 'planner'));

  await sh('cortexgate revoke planner.agents.aint --mesh --reason leaked');
  await eventually(() => inAgent('planner', calling(pushTo('worker')))).toMatchObject([{ status: 401 }]);
  expect(await kubectl('logs deployment/worker -c cortexgate')).toContain('revoked in the mesh');
  await sh('cortexgate revoke undo planner.agents.aint --mesh');
  await eventually(() => inAgent('planner', calling(pushTo('worker')))).toMatchObject(answer('planner', 'worker'));
});
