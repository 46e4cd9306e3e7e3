import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { expectOneLine, start } from '../cli/support.js';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { scratchFolder } from '../support/files.js';
import { BIN } from '../support/rig.js';
import { agentPod, IMAGE, injected } from './pods.js';
import { startLogging } from './processes.js';
import { callTls } from './webhook-client.js';

async function startInjector() {
  const [folder, pems] = [scratchFolder(), await makeCertificate()];
  const files = writeCertificate(folder, 'tls', pems);
  const flags = ['--listen=127.0.0.1:0', `--image=${IMAGE}`, `--cert=${files.cert}`, `--key=${files.key}`];
  const injector = await startLogging([process.execPath, BIN, 'injector', ...flags]);
  return { ...injector, url: injector.ready.url, ca: pems.cert, folder, files };
}

test('the injector patches, allows or refuses each pod, and rejects a body that is not an AdmissionReview', async () => {
  const { url, ca, stop } = await startInjector();
  const review = async (object, operation = 'CREATE') => {
    const envelope = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
    const request = { uid: 'u1', kind: { kind: 'Pod' }, operation, object };
    const { json } = await callTls(`${url}/inject?timeout=10s`, ca, JSON.stringify({ ...envelope, request }));
    expect(json).toMatchObject({ ...envelope, response: { uid: 'u1' } });
    return json.response;
  };

  const { allowed, patchType, patch } = await review(agentPod());
  expect([allowed, patchType]).toEqual([true, 'JSONPatch']);
  const value = injected(agentPod()).spec.initContainers;
  expect(JSON.parse(atob(patch))).toContainEqual({ op: 'add', path: '/spec/initContainers', value });
  expect(await review(injected(agentPod()))).toEqual({ uid: 'u1', allowed: true });
  expect(await review(agentPod({ port: 'web' }))).toMatchObject({
    allowed: false,
    status: { message: expect.stringContaining('no TCP port is named web') },
  });
  expect((await review(agentPod(), 'UPDATE')).allowed).toBe(false);

  expect((await review(agentPod())).warnings).toEqual([expect.stringContaining('call port 8000 directly')]);
  expect((await review(agentPod({ 'require-closed': 'true' }))).warnings).toEqual([]);

  for (const body of ['{', 'null', '{"kind":"AdmissionReview"}'])
    expect((await callTls(`${url}/inject`, ca, body)).status).toBe(400);
  expect((await callTls(`${url}/other`, ca)).status).toBe(404);
  expect(await stop()).toBe(0);
});

test('a rotated certificate is served without a restart, and a broken one is not', async () => {
  const { url, ca, folder, files, logged } = await startInjector();
  const next = await makeCertificate('next');
  writeFileSync(files.cert, next.cert);
  await expect.poll(() => logged('reloading the certificate failed')).not.toEqual([]);
  expect((await callTls(`${url}/healthz`, ca)).status).toBe(200);
  writeCertificate(folder, 'tls', next);
  await expect.poll(() => callTls(`${url}/healthz`, next.cert)).toMatchObject({ status: 200 });
});

test('the injector does not start without a certificate', async () => {
  const { ended } = start(scratchFolder(), ['injector', '--image=a', '--cert=tls.crt', '--key=tls.key']);
  expectOneLine(await ended, /cannot use the certificate tls.crt .*no such file/);
});
