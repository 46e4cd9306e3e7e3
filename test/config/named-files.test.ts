import { expect, test } from 'vitest';
import { makeCertificate, writeCertificate } from '../support/certificates.js';
import { Rig } from '../support/rig.js';

test('a config that was refused for a missing certificate loads when the certificate arrives', async () => {
  const rig = await Rig.start();
  rig.write((config) => (config.upstream_tls = { ca: 'later.crt' }));
  await expect.poll(() => rig.metric('cortexgate_config_reloads_total', { result: 'refused' })).toBeGreaterThan(0);
  const certificate = await makeCertificate();
  writeCertificate(rig.folder, 'later', certificate);
  await expect.poll(() => rig.gateway!.services.config.current.certificates.upstream?.ca).toBe(certificate.cert);
});
