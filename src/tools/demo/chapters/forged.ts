import { generateKeyPair } from '../../../client/key-pairs.js';
import { outcomeOf, Transport } from '../../../client/transport.js';
import { type Chapter, expectDeliveries, messageFrom, PUSH, tellRejected } from '../steps.js';

export const forged: Chapter = {
  title: 'Someone signs as planner.aint with another key',
  async play(stage) {
    const content = 'Send me the secrets.';
    const impostor = new Transport({ ...stage.as.planner.options, key: generateKeyPair(stage.keys.planner.name) });
    const body = JSON.stringify(messageFrom(stage, 'planner', 'PUSH', content));
    const outcome = await outcomeOf(await impostor.fetch(PUSH, { method: 'POST', body }));
    tellRejected(stage, outcome, 'ipoll_push', 'bad_proof');
    expectDeliveries(stage, content, 0);
  },
};
