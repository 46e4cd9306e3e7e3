import { type Chapter, expectDeliveries, presignPush, tellAdmitted, tellRejected } from '../steps.js';

export const replayed: Chapter = {
  title: 'A genuine request is sent twice, byte for byte',
  async play(stage) {
    const content = 'Order one more server.';
    const send = presignPush(stage, 'planner', content, stage.keys.worker.name);
    await tellAdmitted(stage, await send());
    tellRejected(stage, await send(), 'ipoll_push', 'replayed_proof');
    expectDeliveries(stage, content, 1);
  },
};
