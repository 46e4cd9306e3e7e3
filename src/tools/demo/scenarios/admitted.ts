import { expectDeliveries, push, reportAdmitted, type Scenario } from '../steps.js';

export const admitted: Scenario = {
  title: 'planner.aint, which has a relation, sends a PUSH',
  async run(demo) {
    const content = 'The build is green.';
    await reportAdmitted(demo, await push(demo, 'planner', 'PUSH', content));
    expectDeliveries(demo, content, 1);
  },
};
