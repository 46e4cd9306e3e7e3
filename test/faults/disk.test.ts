import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Actor, planner, stranger } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { call } from '../support/http.js';
import { isReady } from '../support/replicas.js';
import { BIN, Rig } from '../support/rig.js';
import { expectRecovered, HEAP_CAP, MIB, outcomeOf, report, sized, Tally, monitorHealth } from './support.js';

const leaked = new Actor('leaked.aint');

/** A file system of 8 MiB. Where this process may not mount one, a limit on the gateway's file size stands in. */
function smallDisk(folder: string): { fill(pid): void; free(pid): void } {
  mkdirSync(folder, { recursive: true });
  try {
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=8m', 'tmpfs', folder], { stdio: 'ignore' });
  } catch {
    report('full disk', { standIn: 'a tmpfs cannot be mounted here, so a file-size limit is used' });
    const limit = (pid, size) => void execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${size}:`]);
    return { fill: (pid) => limit(pid, 0), free: (pid) => limit(pid, 'unlimited') };
  }
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  const filler = join(folder, 'filler');
  return {
    fill: () => expect(() => appendFileSync(filler, Buffer.alloc(8 * MIB))).toThrow('ENOSPC'),
    free: () => rmSync(filler),
  };
}

test.each(['sign-ahead', 'durable'])('a full disk stops all but a revocation, under audit: %s', async (audit) => {
  const rig = await Rig.prepare((config) => {
    config.audit = audit;
    config.actors[leaked.name] = { public_key: leaked.publicKey, relation: { intents: ['*'] } };
  });
  const disk = smallDisk(join(rig.folder, 'state'));
  await rig.spawn(HEAP_CAP);
  const held = (await rig.push(stranger)).json.id;
  const spent = planner.jis();
  expect((await rig.push(planner, {}, spent)).status).toBe(200);
  const finish = monitorHealth(rig, `full disk, ${audit}`, ['200', '503 unavailable']);

  disk.fill(rig.child!.pid);
  // The last page of each file still has room for a few writes.
  await expect.poll(async () => outcomeOf(await rig.push(planner))).toBe('503 unavailable');
  await expect.poll(() => isReady(rig)).toBe(false);
  const holds = new Tally();
  for (let count = 0; count < sized(500, 20); count++) holds.add(outcomeOf(await rig.push(stranger)));
  expect(holds.outcomes).toEqual(['503 unavailable']);
  // The last page of the receipts file may have room left. Once escaped, this reason is longer than a page.
  const revoked = await rig.admin('POST', '/revoke', { agent: leaked.name, reason: '\u0001'.repeat(700) });
  expect(revoked.json).toMatchObject({ agent: leaked.name, stored: false, receipted: false });
  expect(outcomeOf(await rig.push(leaked))).toBe('401 bad_proof');

  disk.free(rig.child!.pid);
  await finish();
  await expect.poll(() => isReady(rig)).toBe(true);
  await expect
    .poll(() => rig.receipts().filter(({ step }) => step === 'revoked'))
    .toMatchObject([{ actor: leaked.name }]);
  await expect.poll(async () => (await rig.admin('POST', `/holds/${held}/approve`)).status).toBe(200);
  await expect.poll(() => rig.holdStatus(held)).toBe('delivered');

  await rig.stop('SIGKILL');
  await rig.spawn(HEAP_CAP);
  expect(outcomeOf(await rig.push(leaked))).toBe('401 bad_proof');
  expect(outcomeOf(await rig.push(planner, {}, spent))).toBe('401 replayed_proof');
  expect((await rig.admin('GET', '/holds?status=held')).json.holds).toEqual([]);
  await expectRecovered(rig);
  const receipted = new Set(rig.receipts().map(({ seq }) => String(seq)));
  const forwarded = rig.agent.received.map(({ headers }) => headers['cortex-receipt'].split('-')[1]);
  expect(forwarded.filter((seq) => !receipted.has(seq))).toEqual([]);
  expect(new Set(forwarded).size).toBe(forwarded.length);
});

describe('standard output', () => {
  /** A gateway that logs every request, to wherever `stdout` says. */
  async function serve(stdout: 'pipe' | number, readLog: (child) => () => string) {
    const rig = await Rig.prepare((config) => (config.log_level = 'debug'));
    const child = spawn(process.execPath, [BIN, 'serve', '--config', rig.configFile], {
      stdio: ['ignore', stdout, 'inherit'],
    });
    const exited = once(child, 'exit');
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await exited;
    });
    const log = readLog(child);
    const ready = () => /^.*"msg":"ready".*\n/m.exec(log())?.[0];
    await expect.poll(ready, { timeout: 60_000 }).toBeDefined();
    ({ url: rig.url, adminUrl: rig.adminUrl } = JSON.parse(ready()!));
    return {
      child,
      log,
      async expectServing(requests) {
        for (let count = 0; count < requests; count++) expect((await rig.push(planner)).status).toBe(200);
        expect((await call(rig.adminUrl, 'GET', '/healthz')).status).toBe(200);
      },
      async expectCleanStop() {
        child.kill('SIGTERM');
        await expect.poll(() => child.exitCode).toBe(0);
      },
    };
  }

  function fromPipe(child) {
    let text = '';
    child.stdout.on('data', (chunk) => (text += chunk));
    return () => text;
  }

  test('may be closed', async () => {
    const gateway = await serve('pipe', fromPipe);
    gateway.child.stdout!.destroy();
    await gateway.expectServing(20);
    await gateway.expectCleanStop();
  });

  test('may be left unread', async () => {
    const gateway = await serve('pipe', fromPipe);
    gateway.child.stdout!.pause();
    await Promise.all(Array.from({ length: 8 }, () => gateway.expectServing(sized(1000, 100))));
    await gateway.expectCleanStop();
  });

  test('may be a file on a full disk, and is written again once there is room', async () => {
    const folder = join(scratchFolder(), 'logs');
    const [disk, file] = [smallDisk(folder), join(folder, 'log')];
    const descriptor = openSync(file, 'a');
    const gateway = await serve(descriptor, () => () => readFileSync(file, 'utf8'));
    closeSync(descriptor);
    // The file-size limit, where it replaces the tmpfs, applies to the receipts too, so requests may get a 503.
    disk.fill(gateway.child.pid);
    await gateway.expectServing(60).catch((error: unknown) => expect(error).toMatchObject({ actual: 503 }));
    const written = gateway.log().length;
    disk.free(gateway.child.pid);
    await gateway.expectServing(1);
    await expect.poll(() => gateway.log().length).toBeGreaterThan(written);
    await gateway.expectCleanStop();
    const lines = gateway.log().trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line).msg).at(-1)).toBe('stopped');
  });
});
