import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { Agent } from '../support/agent.js';
import { scratchFolder } from '../support/files.js';

/** The built bin: `npm test` builds it first. */
export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Starts the command line in a folder. It is killed when the test ends, if it still runs. */
export function start(cwd: string, args: string[], env = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('CORTEXGATE_'));
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { child, output, ended };
}

/** The command line in a folder. A command is a string of words, and then any arguments that hold spaces. */
export function cliIn(folder: string) {
  const run = (words: string, ...more: string[]) => start(folder, [...words.split(' '), ...more]).ended;
  async function json(words: string, ...more: string[]) {
    const { code, stdout, stderr } = await run(words, ...more, '--json');
    expect(stdout, stderr).not.toBe('');
    return { exit: code, ...JSON.parse(stdout) };
  }
  return { folder, config: join(folder, 'cortexgate.yaml'), run, json };
}

export function expectOneLine(result, cause: RegExp, code = 1) {
  expect(result.stderr).toMatch(cause);
  expect(result.stderr.trimEnd().split('\n')).toHaveLength(1);
  expect(result.code).toBe(code);
}

export async function occupyPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** `init`, `actors add` and `serve`, in front of a recording agent. The ports that it got go into the config. */
export async function servedProject() {
  const agent = await Agent.start();
  const cli = cliIn(scratchFolder());
  expect((await cli.run(`init --upstream ${agent.url}`)).code).toBe(0);
  expect((await cli.run('actors add planner')).code).toBe(0);
  const server = start(cli.folder, ['serve', '--listen', '127.0.0.1:0'], { CORTEXGATE_ADMIN: '127.0.0.1:0' });
  const readyLine = () => /^.*"msg":"ready".*\n/m.exec(server.output.stdout)?.[0];
  await expect.poll(readyLine, { timeout: 40_000 }).toBeDefined();
  const { url, adminUrl } = JSON.parse(readyLine()!);
  const text = readFileSync(cli.config, 'utf8');
  writeFileSync(
    cli.config,
    text.replace('127.0.0.1:8080', new URL(url).host).replace('127.0.0.1:9901', new URL(adminUrl).host),
  );
  return { ...cli, agent, server, url, adminUrl };
}
