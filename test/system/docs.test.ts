import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, linesOf, ROOT, withExample } from '../docs/pages.js';
import { Agent } from '../support/agent.js';
import { scratchFolder } from '../support/files.js';
import { reservePort } from '../support/ports.js';
import { BIN } from '../support/rig.js';

const EXIT_BY_COMMENT = { held: 3, rejected: 4 };
const IN_BACKGROUND = / &(?: sleep \d)?$/;
const FILESYSTEM_SERVER = join(ROOT, 'node_modules/.bin/mcp-server-filesystem');

/** A reader's terminal, in an empty folder. The docs' ports become free ones, and `ID` the last id that was printed. */
async function terminal() {
  const [agent, folder, home] = [await Agent.start(), scratchFolder(), scratchFolder()];
  const reserved = await Promise.all([reservePort(), reservePort(), reservePort()]);
  onTestFinished(() => reserved.forEach(({ release }) => release()));
  const ports = { 8000: agent.port, 8080: reserved[0].port, 8081: reserved[1].port, 9901: reserved[2].port };
  const local = (code: string) => code.replace(/(?<=127\.0\.0\.1:)\d+/g, (port) => ports[port] ?? port);
  const config = join(folder, 'cortexgate.yaml');
  const edit = (change: (text: string) => string) => writeFileSync(config, change(readFileSync(config, 'utf8')));
  let id = '';

  async function run(line: string) {
    const command = local(line)
      .replace(/\bID\b/, id)
      .replace('npx -y @modelcontextprotocol/server-filesystem', FILESYSTEM_SERVER);
    const script = `cortexgate() { exec "$NODE" "$BIN" "$@"; }\ncurl() { command curl --fail --silent "$@"; }\n${command.replace(IN_BACKGROUND, '')}`;
    const env = { PATH: process.env.PATH, HOME: home, NODE: process.execPath, BIN };
    const child = spawn('bash', ['-c', script], { cwd: folder, env });
    const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await ended;
    });
    if (IN_BACKGROUND.test(line)) {
      const log = join(folder, 'gateway.log');
      await expect.poll(() => existsSync(log) && readFileSync(log, 'utf8'), { timeout: 60_000 }).toContain('"ready"');
      return '';
    }
    const [[code], stdout, stderr] = await ended;
    expect(code, `${line}\n${stdout}${stderr}`).toBe(EXIT_BY_COMMENT[/# (\w+)/.exec(line)?.[1] ?? ''] ?? 0);
    if (line.startsWith('cortexgate init'))
      edit((written) => `${written.replace(/127\.0\.0\.1:(?:8000|8080|9901)\b/g, local)}limits: { hold_wait: 1s }\n`);
    id = /\b[a-z]+_[0-9a-z]{20,}\b/.exec(stdout)?.[0] ?? id;
    return stdout;
  }

  async function follow(page: string, headings?: string[]) {
    for (const { language, code, heading } of blocksOf(page)) {
      if (headings && !headings.includes(heading)) continue;
      if (language === 'sh') for (const line of linesOf(code)) await run(line);
      else if (code.startsWith('cases:')) await run(`cortexgate policy test /dev/stdin <<'END'\n${code}END`);
      else if (language === 'yaml') edit((written) => withExample(written, local(code)));
    }
  }
  return { agent, folder, edit, run, follow, url: `http://127.0.0.1:${ports[8080]}` };
}

test("the README's start with an MCP server", async () => {
  const { follow, run } = await terminal();
  await follow('README.md', ['Start with an MCP server']);
  expect(await run('cortexgate check tools/call:write_file --agent assistant # held')).toContain('would be held');
  expect(await run('cortexgate check tools/call:read_text_file --agent assistant')).toContain('would be admitted');
});

test("the README's start with an HTTP agent", async () => {
  const { follow, run, edit, agent, url } = await terminal();
  await follow('README.md', ['Start with an HTTP or I-Poll agent']);
  edit((written) => written.replace('mode: shadow', 'mode: enforce'));
  await expect.poll(async () => (await fetch(`${url}/orders/1001`)).status).toBe(401);
  await run('cortexgate request /orders/1001');
  expect(agent.received.at(-1)!.headers['cortex-actor']).toBe('shop.aint');
});

test.each([
  ['http', ['/orders/1001', '/refunds', '/refunds', '/refunds']],
  ['rules', ['/refunds']],
  ['callers', ['/api/ipoll/push']],
  ['ainternet', []],
  ['a2a', []],
])('the commands of docs/%s.md do what the page says', async (page, forwarded) => {
  const { follow, agent } = await terminal();
  await follow(`docs/${page}.md`);
  expect(agent.received.map(({ url }) => url)).toEqual(forwarded);
});

test('the example with curl and openssl is admitted', async () => {
  const { run, agent, url } = await terminal();
  const script = join(ROOT, 'examples/sign.sh');
  await run('cortexgate init');
  for (const [, line] of readFileSync(script, 'utf8').matchAll(/^# {3}(.+)$/gm)) await run(line!);
  await run('cortexgate serve > gateway.log &');
  expect(await run(`sh ${script} caller.pem ${url}`)).toMatch(/cortex-decision: admit/i);
  expect(agent.received).toMatchObject([{ headers: { 'cortex-posture': '#14059' } }]);
});
