import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Attester } from '../../src/kubernetes/mesh/attester.js';
import { Actor, planner } from '../support/actors.js';
import { makeCertificate } from '../support/certificates.js';
import { scratchFolder } from '../support/files.js';

test('a flood of unknown tokens does not stall the renewal of a token that has passed before', async () => {
  const certificate = await makeCertificate();
  const reviewed: string[] = [];
  const api = createServer(certificate, (request, response) => {
    if (request.method === 'GET') response.end('{"metadata":{"name":"revoked","resourceVersion":"1"}}');
    else
      void json(request).then(({ spec: { token, audiences } }: any) => {
        reviewed.push(token);
        const user = { username: 'system:serviceaccount:agents:worker' };
        if (token === 'good') response.end(JSON.stringify({ status: { authenticated: true, audiences, user } }));
      });
  });
  await once(api.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1').stubEnv(
    'KUBERNETES_SERVICE_PORT',
    `${(api.address() as any).port}`,
  );
  const account = scratchFolder();
  const files = {
    token: 'own',
    namespace: 'cortexgate',
    'ca.crt': certificate.cert,
    key: JSON.stringify(new Actor('cluster.saint').keyFile),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(account, name), text);
  const attester = new Attester({ attesterKey: join(account, 'key'), lifetime: 3600, revocations: 'revoked', account });
  onTestFinished(async () => {
    vi.unstubAllEnvs().restoreAllMocks();
    await attester.close();
    api.close().closeAllConnections();
  });
  const attest = (token) => attester.attest(`Bearer ${token}`, { public_key: planner.publicKey });

  await attest('good');
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + 61_000);
  for (let index = 0; index < 64; index++) attest(`junk-${index}`).catch(() => undefined);
  await expect(attest('one-more')).rejects.toMatchObject({ code: 'rate_limited' });
  // The cache of reviews reads the clock at most once a millisecond.
  await new Promise((resolve) => setTimeout(resolve, 5));
  expect((await attest('good')).document).toMatchObject({ subject: 'worker.agents.aint' });
  expect(reviewed.filter((token) => token === 'good')).toHaveLength(2);
});
