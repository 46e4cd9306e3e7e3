import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { PANEL_QUERIES } from '../kubernetes/queries.js';
import { scratchFolder } from '../support/files.js';
import { output, ROOT } from './support/programs.js';

const read = (file) => parse(readFileSync(join(ROOT, 'deploy', file), 'utf8'));

test('every alert fires when it should, and only then', async () => {
  expect(await output(['promtool', 'test', 'rules', 'deploy/monitoring/alerts.test.yaml'])).toContain('SUCCESS');
  const tested = read('monitoring/alerts.test.yaml').tests.map((one) => one.alert_rule_test[0].alertname);
  expect(tested).toEqual(read('monitoring/alerts.yaml').groups[0].rules.map(({ alert }) => alert));
});

test("the dashboard's queries are valid PromQL", async () => {
  const file = join(scratchFolder(), 'rules.yaml');
  const rules = PANEL_QUERIES.map((query, at) => ({ record: `panel:${at}`, expr: query.replace(/\$__\w+/g, '5m') }));
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'panels', rules }] }));
  expect(await output(['promtool', 'check', 'rules', file])).toContain(`${rules.length} rules found`);
});

test('in the Compose file only the gateway can reach the agent, and the Prometheus config is valid', async () => {
  const { services, networks } = read('compose/compose.yaml');
  expect(services.agent.ports).toBeUndefined();
  expect(services.agent.networks.map((name) => networks[name])).toEqual([{ internal: true }]);
  const neighbours = Object.keys(services).filter((name) =>
    services[name].networks.includes(services.agent.networks[0]),
  );
  expect(neighbours).toEqual(['agent', 'gateway']);

  const folder = scratchFolder();
  for (const [, from, to] of services.prometheus.volumes.join('\n').matchAll(/^(.+):\/etc\/prometheus\/(.+):ro$/gm))
    copyFileSync(join(ROOT, 'deploy/compose', from), join(folder, to));
  expect(await output(['promtool', 'check', 'config', join(folder, 'prometheus.yml')])).toContain('1 rule files found');
});

test("the systemd unit is valid, and passes systemd's security analysis", async () => {
  const unit = join(ROOT, 'deploy/systemd/cortexgate.service');
  await output(['systemd-analyze', 'verify', '--recursive-errors=no', unit]);
  expect(await output(['systemd-analyze', 'security', '--offline=yes', '--threshold=20', unit])).toContain('OK');
});
