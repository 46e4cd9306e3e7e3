import { expectDeliveries, presignPush, reportAdmitted, reportRejected, type Scenario } from '../steps.js';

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
