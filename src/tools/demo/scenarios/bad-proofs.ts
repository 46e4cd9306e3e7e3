import { generateKeyPair } from '../../../client/key-pairs.js';
import { outcomeOf, Transport } from '../../../client/transport.js';
import {
  expectDeliveries,
  messageFrom,
  presignPush,
  PUSH_PATH,
  reportAdmitted,
  reportRejected,
  type Scenario,
} from '../steps.js';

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

export const replayed: Scenario = {
  title: 'A genuine request is sent twice, byte for byte',
  async run(demo) {
    const content = 'Order one more server.';
    const send = presignPush(demo, 'planner', content, demo.keys.worker.name);
    await reportAdmitted(demo, await send());
    reportRejected(demo, await send(), 'ipoll_push', 'replayed_proof');
    expectDeliveries(demo, content, 1);
  },
};
