import { expect, test } from 'vitest';
import { consoleFile } from '../../src/servers/admin/console-files.js';
import { call } from '../support/http.js';
import { Rig } from '../support/rig.js';

test('the console page and its assets are served without a proof, under the content security policy', async () => {
  const rig = await Rig.start();
  const page = await call(rig.adminUrl, 'GET', '/console');
  expect(page.text).toContain('<meta name="cortexgate-gateway" content="worker.aint">');
  expect(page.text).not.toMatch(/<style|style=|\son\w+=|<script(?![^>]* src=)/);

  const files = [...page.text.matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => path);
  const responses = [page, ...(await Promise.all(files.map((path) => call(rig.adminUrl, 'GET', path))))];
  expect(responses.map(({ status, headers }) => [status, headers['content-type'].split(';')[0]])).toEqual([
    [200, 'text/html'],
    [200, 'image/svg+xml'],
    [200, 'text/css'],
    [200, 'text/javascript'],
  ]);
  for (const { headers } of responses) {
    const directives = headers['content-security-policy'].split('; ');
    expect(directives).toEqual(
      expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"]),
    );
    expect(new Set(directives.flatMap((directive) => directive.split(' ').slice(1)))).toEqual(
      new Set(["'none'", "'self'", "'script'"]),
    );
    expect(headers).toMatchObject({ 'x-content-type-options': 'nosniff', 'referrer-policy': 'no-referrer' });
  }
});

test("the bundle carries Preact's licence", async () => {
  const script = await consoleFile(['console', 'console.js'], 'worker.aint');
  expect(String(script?.body)).toMatch(/^\/\*! This file includes Preact.*Permission is hereby granted/s);
});

test("the gateway's name is escaped", async () => {
  const page = await consoleFile(['console'], '"><b>&');
  expect(page?.body).toContain('content="&#34;&#62;&#60;b&#62;&#38;"');
});

test('no other file is served, and the proxy port does not serve the console', async () => {
  const rig = await Rig.start();
  for (const [method, path, code] of [
    ['GET', '/console/main.js', 'unsigned'],
    ['GET', '/console/console.js/more', 'unsigned'],
    ['GET', '/console/constructor', 'unsigned'],
    ['POST', '/console', 'unsigned'],
    ['GET', '/console/../cli/main.js', 'bad_request'],
    ['GET', '/console/..%2fcli%2fmain.js', 'bad_request'],
  ]) {
    expect((await call(rig.adminUrl, method, path)).json.code, path).toBe(code);
  }
  expect((await rig.send('GET', '/console')).status).toBe(401);
});
