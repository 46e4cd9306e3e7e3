import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { CONFORMANCE, openRoute } from '../protocols/stdio-support.js';
import { scratchFolder } from '../support/files.js';
import { Rig } from '../support/rig.js';
import { output } from './support/programs.js';

const SERVER = fileURLToPath(new URL('support/conformance-server.mjs', import.meta.url));

/** The status of each check, by scenario. The suite needs Node.js 22 or later, which .ci/setup/node-lts.sh installs. */
async function conformance(url: string) {
  const folder = scratchFolder();
  const suite = [CONFORMANCE[1]!, 'server', '--url', url, '--suite', 'all', '--output-dir', folder];
  await output(['bash', '-c', 'source .ci/setup/node-lts.sh && on_node_lts node "$@"', 'bash', ...suite]);
  const results = readdirSync(folder).map((name) => {
    const checks = JSON.parse(readFileSync(join(folder, name, 'checks.json'), 'utf8'));
    const judged = checks.filter(({ status }) => status !== 'INFO').map(({ id, status }) => `${id}: ${status}`);
    return [name.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''), judged];
  });
  return Object.fromEntries(results);
}

/** The suite cannot sign, so the route is open. */
async function throughGateway(server: object) {
  const rig = await Rig.start((config) => {
    openRoute({ ...server, filter_lists: true, pin_tools: true, own_tasks: true })(config);
    config.policy.intents.mcp_use = { required_posture: '#00000' };
  });
  return conformance(`${rig.url}/mcp`);
}

test('each conformance check has the same result directly, through upstream and through command', async () => {
  const server = spawn(process.execPath, [SERVER, 'http']);
  onTestFinished(() => void server.kill());
  const upstream = String(await once(server.stdout, 'data')).trim();
  const direct = await conformance(upstream);
  expect(Object.keys(direct)).toHaveLength(32);
  expect(await throughGateway({ upstream })).toEqual(direct);
  expect(await throughGateway({ command: [process.execPath, SERVER] })).toEqual(direct);
});
