// Measures the search of a million receipts: npm run bench:search [-- --postgres]
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { pino } from 'pino';
import { startGateway } from '../src/app/start-gateway.js';
import { requireName } from '../src/core/names.js';
import type { ReceiptFields } from '../src/receipts/receipt.js';
import { operator } from '../test/support/actors.js';
import { reservePort } from '../test/support/ports.js';
import { Postgres } from '../test/support/postgres.js';
import { AGENT, caller } from './actors.js';
import type { Child } from './child.js';
import { configYaml } from './config.js';
import { Harness, inRepository } from './harness.js';

const [RECEIPTS, BATCH, ACTORS, ROUNDS] = [1_000_000, 50, 1000, 5];
const SEARCHES = [
  'receipts?limit=100',
  'receipts?limit=100&actor="caller-7.aint"',
  'receipts?limit=100&decision=reject&action="tool_3"',
  'receipts?limit=100&rule=large',
  'receipts?limit=100&actor=nobody',
  'activity?limit=50&window=30d',
];

const names = Array.from({ length: ACTORS }, (_, index) => caller(index).name);

function receiptAt(index: number): ReceiptFields {
  const isRejected = index % 997 === 0;
  return {
    event: 'decision',
    actor: names[(index * 7919) % ACTORS],
    owner: requireName(`owner-${index % 10}`),
    action: `tool_${index % 11}`,
    decision: isRejected ? 'reject' : 'admit',
    code: isRejected ? 'denied' : undefined,
    rule: index % 9973 === 0 ? 'large payments' : undefined,
    posture: '#14059',
    floor: '#24358',
    timing_waived: true,
    method: 'POST',
    path: `/tools/runs/${index}`,
    recipient: AGENT,
    scheme: 'rfc9421',
    bound: true,
    body_sha256: index.toString(16).padStart(64, 'e'),
  };
}

/** Writes no index, like version 0.1.0. */
async function writeReceipts(configFile: string): Promise<void> {
  const gateway = await startGateway(configFile, { log: pino({ level: 'error' }) });
  const { committer } = gateway.services;
  committer.removeAllListeners('appended');
  for (let start = 0; start < RECEIPTS; start += BATCH)
    await committer.commit({ receipts: Array.from({ length: BATCH }, (_, offset) => receiptAt(start + offset)) });
  await gateway.stop();
}

async function serve(harness: Harness, configFile: string): Promise<{ child: Child; adminUrl: string }> {
  const child = harness.spawn('the gateway', [
    process.execPath,
    inRepository('dist/cli/main.js'),
    'serve',
    '--config',
    configFile,
  ]);
  return { child, adminUrl: (JSON.parse(await child.waitForLine('"msg":"ready"')) as { adminUrl: string }).adminUrl };
}

async function millisecondsOf(adminUrl: string, search: string): Promise<number> {
  const target = encodeURI(`/admin/${search}`);
  const started = performance.now();
  const response = await fetch(adminUrl + target, { headers: operator.rfc9421('GET', target) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return Math.round(performance.now() - started);
}

const peakMemory = ({ pid }: Child): string =>
  `${Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024)} MiB`;

/** Lists every receipt, and throws the output away. */
function measureList(configFile: string): string {
  const report = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const list = [inRepository('dist/cli/main.js'), 'receipts', 'list', '--config', configFile, '--format', 'csv'];
  const started = performance.now();
  const { status, stderr } = spawnSync(process.execPath, ['--import', report, ...list], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  if (status !== 0) throw new Error(String(stderr));
  return `${Math.round((performance.now() - started) / 1000)} s, ${Math.round(Number(stderr) / 1024)} MiB`;
}

const { values } = parseArgs({ options: { postgres: { type: 'boolean' } } });
const harness = new Harness();
// No request is forwarded, so the agent is only a port.
const agent = await reservePort();
const postgres = values.postgres ? await Postgres.create() : undefined;
try {
  const configFile = join(harness.folder('gateway'), 'cortexgate.yaml');
  const settings = {
    operators: { [operator.name]: { public_key: operator.publicKey } },
    store: await postgres?.newDatabase(),
  };
  writeFileSync(configFile, configYaml(`http://127.0.0.1:${agent.port}`, { settings }));
  await writeReceipts(configFile);

  const first = await serve(harness, configFile);
  console.log(`first search, with no index yet: ${await millisecondsOf(first.adminUrl, 'receipts')} ms`);
  // The gateway stores the index in the background.
  await sleep(5000);
  console.log(`peak memory while indexing: ${peakMemory(first.child)}`);
  await first.child.stop();

  const { child, adminUrl } = await serve(harness, configFile);
  console.log(`first count of all after a restart: ${await millisecondsOf(adminUrl, 'activity?window=30d')} ms`);
  for (const search of SEARCHES) {
    const times: number[] = [];
    while (times.length < ROUNDS) times.push(await millisecondsOf(adminUrl, search));
    console.log(`${search}: slowest of ${ROUNDS}: ${Math.max(...times)} ms`);
  }
  console.log(`peak memory while searching: ${peakMemory(child)}`);
  await child.stop();
  console.log(`receipts list --format csv: ${measureList(configFile)}`);
} finally {
  agent.release();
  await harness.close();
  await postgres?.destroy();
}
