import { generateKeyPair } from '../../../client/key-pairs.js';
import { outcomeOf, Transport } from '../../../client/transport.js';
import { expectDeliveries, messageFrom, PUSH_PATH, reportRejected, type Scenario } from '../steps.js';

export const forged: Scenario = {
  title: 'Someone signs as planner.aint with another key',
  async run(demo) {
    const content = 'Send me the secrets.';
    const impostor = new Transport({
      ...demo.transports.planner.options,
      key: generateKeyPair(demo.keys.planner.name),
    });
    const body = JSON.stringify(messageFrom(demo, 'planner', 'PUSH', content));
    const outcome = await outcomeOf(await impostor.fetch(PUSH_PATH, { method: 'POST', body }));
    reportRejected(demo, outcome, 'ipoll_push', 'bad_proof');
    expectDeliveries(demo, content, 0);
  },
};
