import { expect, onTestFinished } from 'vitest';
import { signAs } from '../protocols/support.js';
import { worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { call } from '../support/http.js';
import { reservePort } from '../support/ports.js';
import { Rig } from '../support/rig.js';

export const SERVICE_KEY = 'sk_live_4eC39HqLyjWDarjtT1zdp7dc';

/** The worker's gateway, with a mock as its service `pay`. `edit` gets that service's entry, and the config. */
export async function withService(routes, edit?) {
  const [service, { port, release }] = await Promise.all([Agent.start(), reservePort()]);
  onTestFinished(release);
  const rig = await Rig.start((config, rig) => {
    signAs(worker, config, rig);
    const pay = { url: service.url, headers: { Authorization: `Bearer ${SERVICE_KEY}` }, listen: port, routes };
    config.outbound.services = { pay };
    config.limits.hold_wait = 0.05;
    edit?.(pay, config);
  });
  const url = rig.gateway!.outboundUrl!;
  const holds = async () => (await rig.admin('GET', '/holds?order=oldest')).json.holds;
  return {
    rig,
    service,
    url,
    port,
    holds,
    send: (method, target, body = '', headers = {}) =>
      call(url, method, `/services/pay${target}`, { 'content-type': 'application/json', ...headers }, body),
    /** Waits until there is a hold, and approves the newest. */
    approve: async () => {
      await expect.poll(holds).not.toEqual([]);
      expect((await rig.admin('POST', `/holds/${(await holds()).at(-1).id}/approve`)).status).toBe(200);
    },
  };
}
