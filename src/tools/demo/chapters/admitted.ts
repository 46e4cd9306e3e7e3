import { type Chapter, expectDeliveries, push, tellAdmitted } from '../steps.js';

export const admitted: Chapter = {
  title: 'planner.aint, which has a relation, sends a PUSH',
  async play(stage) {
    const content = 'The build is green.';
    await tellAdmitted(stage, await push(stage, 'planner', 'PUSH', content));
    expectDeliveries(stage, content, 1);
  },
};
