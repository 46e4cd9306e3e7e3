import { type Outcome, outcomeOf } from '../../../client/transport.js';
import { portableEd25519 } from '../../../proof/ed25519.js';
import { signRequest } from '../../../proof/sign-request.js';
import { type Chapter, expectDeliveries, messageFrom, PUSH, tellAdmitted, tellRejected } from '../steps.js';

export const replayed: Chapter = {
  title: 'A genuine request is sent twice, byte for byte',
  async play(stage) {
    const { planner, worker } = stage.keys;
    const content = 'Order one more server.';
    const body = Buffer.from(JSON.stringify(messageFrom(stage, 'planner', 'PUSH', content)));
    const request = { method: 'POST', target: PUSH, body, tag: worker.name };
    const headers = signRequest(planner.name, portableEd25519.signer(planner.seed), request);
    const send = async (): Promise<Outcome> =>
      outcomeOf(await fetch(stage.gateway.url + PUSH, { method: 'POST', headers, body }));
    await tellAdmitted(stage, await send());
    tellRejected(stage, await send(), 'ipoll_push', 'replayed_proof');
    expectDeliveries(stage, content, 1);
  },
};
