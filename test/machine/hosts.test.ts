import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { IMAGE } from '../kubernetes/pods.js';
import { planner, worker } from '../support/actors.js';
import { exampleIn } from '../support/examples.js';
import { sh } from './guest.js';
import {
  calling,
  certificateFor,
  curl,
  eventually,
  gatewayConfig,
  PACKAGE,
  PAYMENTS_KEY,
  paymentsService,
  PROXY_PASSWORD,
  push,
  writeFile,
} from './support.js';

const GATEWAY = 'http://127.0.0.1:8080';

beforeAll(async () => {
  await sh('stop-kubernetes');
});

/** The guest cannot build the gateway's image, so the one that buildah built gets the name that Compose would give it. */
async function composeUp(project, variables, files) {
  const compose = (words) =>
    sh(`${variables} docker compose -p ${project} ${files.map((file) => `-f ${file}`).join(' ')} ${words}`);
  onTestFinished(async () => {
    await compose('down --volumes');
  });
  await sh(`systemctl start docker
    docker image inspect ${IMAGE} >/dev/null || for image in agent prometheus cortexgate; do docker load -i /images/$image.tar; done
    docker tag ${IMAGE} ${project}-gateway
    for name in your-agent your-proxy; do docker tag localhost/your-agent:1 $name:1; done`);
  await compose('up --detach --no-build');
  return compose;
}

test('the Compose file guards its agent, keeps its state, and is scraped', async () => {
  await writeFile('/srv/config/cortexgate.yaml', gatewayConfig());
  await writeFile('/srv/override.yaml', JSON.stringify({ services: { agent: { environment: { HOST: '0.0.0.0' } } } }));
  const files = [`${PACKAGE}/deploy/compose/compose.yaml`, '/srv/override.yaml'];
  const compose = await composeUp('cortexgate', 'AGENT_IMAGE=your-agent:1 CONFIG_FOLDER=/srv/config', files);
  await eventually(() => push(GATEWAY)).toMatchObject({ status: 200, actor: planner.name });
  expect(await push(GATEWAY, planner, {})).toMatchObject({ status: 401 });
  await eventually(() => compose('ps gateway')).toContain('(healthy)');
  await eventually(
    async () => (await curl('http://127.0.0.1:9090/api/v1/query?query=cortexgate_config_valid')).data.result,
  ).toMatchObject([{ metric: { job: 'cortexgate' }, value: [expect.anything(), '1'] }]);

  const address = (
    await sh(`docker inspect -f '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' cortexgate-agent-1`)
  ).trim();
  const from = async (network) =>
    JSON.parse(
      await sh(`docker run --rm --network cortexgate_${network} your-agent:1 ${calling([`http://${address}:8000`])}`),
    );
  expect(await from('guarded')).toMatchObject([{ status: 200 }]);
  expect(await from('front')).toEqual([{ error: expect.any(String) }]);

  const receiptKey = async () => /"receiptKey":"(.*?)"/.exec(await compose('logs gateway'))?.[1];
  const key = await receiptKey();
  expect(key).toBeDefined();
  await compose('up --detach --no-build --force-recreate gateway');
  await eventually(receiptKey).toBe(key);
});

test("with the outbound page's Compose recipe, the agent reaches a service only through its gateway", async () => {
  const tls = await certificateFor('payments');
  const actors = { [worker.name]: { public_key: worker.publicKey } };
  const outbound = { key: 'worker.key.json', services: { payments: paymentsService('payments') } };
  const services = {
    gateway: { environment: { NODE_EXTRA_CA_CERTS: '/etc/cortexgate/ca.pem' } },
    proxy: { command: ['node', '/programs/proxy.js'], environment: { PROXY_PASSWORD } },
    payments: { image: 'your-agent:1', networks: ['outside'], environment: { ...tls, PAYMENTS_KEY, HOST: '0.0.0.0' } },
  };
  await writeFile('/srv/recipe/config/cortexgate.yaml', gatewayConfig({ actors, outbound }));
  await writeFile('/srv/recipe/config/worker.key.json', JSON.stringify(worker.keyFile));
  await writeFile('/srv/recipe/config/ca.pem', tls.CERT);
  await writeFile('/srv/recipe/compose.yaml', JSON.stringify(exampleIn('outbound.md', 'network_mode')[0]));
  await writeFile('/srv/recipe/override.yaml', JSON.stringify({ services }));
  const files = ['/srv/recipe/compose.yaml', '/srv/recipe/override.yaml'];
  const compose = await composeUp('recipe', `PAYMENTS_KEY=${PAYMENTS_KEY} PROXY_PASSWORD=${PROXY_PASSWORD}`, files);

  const fromAgent = async (url) => JSON.parse(await compose(`exec -T agent ${calling([url])} </dev/null`))[0];
  await eventually(() => fromAgent('http://127.0.0.1:8081/services/payments/charges')).toMatchObject({
    status: 200,
    hasKey: true,
  });
  const address = (
    await sh(`docker inspect -f '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' recipe-payments-1`)
  ).trim();
  expect((await fromAgent(`https://${address}:8000`)).error).toMatch(/UNREACH|TIMEOUT|TIMEDOUT/);
  const environment = await compose('exec -T agent env </dev/null');
  expect(environment).toContain('PATH=');
  for (const secret of [PAYMENTS_KEY, PROXY_PASSWORD]) expect(environment).not.toContain(secret);
});

test('the systemd unit serves as its own user, reloads, and stops cleanly', async () => {
  const config = (more) => gatewayConfig({ listen: 8080, admin: 9901, upstream: '${AGENT_URL}', ...more });
  await writeFile('/etc/cortexgate/cortexgate.yaml', config({}));
  await writeFile('/etc/cortexgate/environment', 'AGENT_URL=http://127.0.0.1:8000\n');
  onTestFinished(async () => {
    await sh('systemctl stop cortexgate agent');
  });
  await sh(`systemd-run --collect --unit=agent node -e "require('http').createServer((_, response) => response.end('agent')).listen(8000, '127.0.0.1')"
    install -m 644 ${PACKAGE}/deploy/systemd/cortexgate.service /etc/systemd/system/
    systemctl enable --now cortexgate`);
  await eventually(() => push(GATEWAY)).toEqual({ status: 200, text: 'agent' });
  expect(await push(GATEWAY, planner, {})).toMatchObject({ status: 401 });
  expect(Number(await sh('ps -o uid= -p $(systemctl show -P MainPID cortexgate)'))).toBeGreaterThan(0);
  expect((await curl('http://127.0.0.1:9901/metrics')).text).toContain('implementation="libsodium"');

  await writeFile('/etc/cortexgate/cortexgate.yaml', config({ actors: {} }));
  await sh('systemctl reload cortexgate');
  await eventually(() => sh('journalctl -u cortexgate')).toContain('SIGHUP');
  await eventually(() => push(GATEWAY)).toMatchObject({ status: 401 });
  await sh('systemctl stop cortexgate');
  expect(await sh('systemctl show -P Result -P ExecMainStatus cortexgate')).toBe('success\n0\n');
  await sh('cortexgate receipts verify --state /var/lib/cortexgate');
});
