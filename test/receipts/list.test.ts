import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cliIn, expectOneLine, start } from '../cli/support.js';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { parseCsv, writeReceipts } from './support.js';

const jsonLines = (text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test('receipts list takes a period, a rule and a limit, and counts the lines that it cannot read', async () => {
  const rig = await Rig.start((config) => (config.limits.receipt_bytes = '8MiB'));
  await writeReceipts(rig, 6000, (index) => ({ actor: `a${index % 3}.aint`, rule: index % 1000 ? undefined : 'Big' }));
  await rig.stop();
  const [all, { run, json }] = [rig.receipts(), cliIn(rig.folder)];
  const listed = async (words) => (await json(`receipts list ${words}`)).receipts.map(({ seq }) => seq);
  const [since, until] = [all[1000].at, all[5500].at];

  const period = all.filter(({ at }) => at >= since && at < until).map(({ seq }) => seq);
  expect(await listed(`--since ${since} --until ${until}`)).toEqual(period);
  expect(await listed(`--until ${until}`)).toEqual(period.slice(-50));
  expect(await listed('--since 1h --actor a1 --rule big --limit 2')).toEqual([1001, 4001]);
  appendFileSync(rig.receiptFiles().at(-1)!, 'not a receipt\n');
  const { stdout, stderr } = await run('receipts list --limit 0');
  expect(stdout.trimEnd().split('\n')).toHaveLength(6001);
  expect(stdout).toMatch(/^SEQ +TIME .*\n1 .*It had all that the action requires/);
  expect(stderr).toContain('Lines that are not receipts: 1.');
});

test('a folder that is not there, and a time or a period that is none, are errors', async () => {
  const { run } = cliIn((await Rig.prepare()).folder);
  expectOneLine(await run('receipts list --state elsewhere'), /elsewhere.receipts is not there/);
  expectOneLine(await run('receipts list --since 1h --until 2h'), /--since must be before --until/);
  expect((await run('receipts list --since 01/02/2031')).stderr).toContain('is not a moment in time');
});

test('--follow prints each new receipt once, across files, until it is interrupted', async () => {
  const rig = await Rig.start((config) => (config.limits.receipt_bytes = '1MiB'));
  await rig.push(planner);
  const { child, output, ended } = start(rig.folder, ['receipts', 'list', '--follow', '--json', '--actor', 'planner']);
  await expect.poll(() => jsonLines(output.stdout).length, { timeout: 30_000 }).toBe(1);
  await rig.push(stranger);
  await writeReceipts(rig, 1000, () => ({ actor: planner.name }));
  await expect.poll(() => jsonLines(output.stdout).length, { timeout: 30_000 }).toBe(1001);
  expect(rig.receiptFiles().length).toBeGreaterThan(1);
  child.kill('SIGINT');
  const { code, stdout } = await ended;
  expect([code, new Set(jsonLines(stdout).map(({ id }) => id)).size]).toEqual([0, 1001]);
});

test("an export has every receipt, and a caller's text stays text in a spreadsheet", async () => {
  const rig = await Rig.start();
  const texts = ['=1+1', '+1', '-1', '@A1', ' =1', '\t=1', '＝1', 'a,"b"\r\n=1', '\x1b[2Jé', 'a;=1; "@b;c'];
  await writeReceipts(rig, 60, (index) => ({ operation: texts[index] }));
  const { run } = cliIn(rig.folder);
  const lines = (await run('receipts list --format jsonl')).stdout;
  expect(jsonLines(lines)).toMatchObject(rig.receipts());
  const records = parseCsv((await run('receipts list --format csv')).stdout);
  expect(records).toHaveLength(60);
  expect(records.slice(0, texts.length).map(({ operation }) => operation)).toEqual([
    ...["'=1+1", "'+1", "'-1", "'@A1", "'=1", '\\u{9}=1', "'＝1"],
    ...['a,"b"\\u{d}\\u{a}=1', '\\u{1b}[2Jé', `a;'=1;' "@b;c`],
  ]);
});
