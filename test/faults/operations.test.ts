import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'libsql';
import { expect, test } from 'vitest';
import { cliIn } from '../cli/support.js';
import { planner, stranger } from '../support/actors.js';
import { verifyReceipts } from '../support/replicas.js';
import { BIN, Rig } from '../support/rig.js';
import { outcomeOf } from './support.js';

const page = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8');

/** The first block of code under a heading of the operations page. */
const blockUnder = (heading) => new RegExp(`# ${heading}\n[^]*?\`\`\`\\w+\n([^]*?)\`\`\``).exec(page)![1]!;

function runBlockUnder(heading, rig: Rig) {
  const script = `cortexgate() { "$NODE" "$BIN" "$@"; }\n${blockUnder(heading)}`;
  const env = { ...process.env, NODE: process.execPath, BIN };
  return execFileSync('bash', ['-ec', script], { cwd: dirname(rig.configFile), env, encoding: 'utf8' });
}

test('the commands on the operations page back up, restore and replace the keys', async () => {
  const rig = await Rig.start();
  const keys = async () => [
    rig.logs.findLast(({ msg }) => msg === 'ready').receiptKey,
    (await rig.admin('GET', '/me')).json.notification_key,
  ];
  const before = await keys();
  const held = (await rig.push(stranger)).json.id;
  expect(runBlockUnder('Back up', rig)).toContain('Backed up');
  await rig.admin('POST', '/revoke', { agent: planner.name });
  await rig.stop();
  expect(runBlockUnder('Restore', rig)).toMatch(/revoked +planner\.aint/);
  await rig.start();
  const [restoredKey] = await keys();
  expect(restoredKey).not.toBe(before[0]);
  before.push(restoredKey);
  await rig.stop();
  expect(runBlockUnder('The receipt key', rig)).toContain(restoredKey);
  const database = new Sqlite(join(rig.folder, 'state/cortexgate.db'));
  database.exec(blockUnder('The keys in the store'));
  database.close();

  await rig.start();
  expect((await keys()).map((key) => key.startsWith('ed25519:') && !before.includes(key))).toEqual([true, true]);
  expect(await rig.holdStatus(held)).toBe('held');
  expect(outcomeOf(await rig.push(planner))).toBe('200');

  const { stdout } = await cliIn(rig.folder).run('keygen planner --out new.key.json');
  const publicKey = /ed25519:\S+/.exec(stdout)![0];
  await rig.reconfigure(({ actors }) => (actors[planner.name].public_key = publicKey));
  expect(outcomeOf(await rig.push(planner))).toBe('401 bad_proof');
  await rig.stop();
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, chains: [{ firstSeq: 1 }] });
});
