import type { HoldView } from '../../../holds/hold-views.js';
import { expectDeliveries, push, reportDelivered, reportHeld, type Scenario } from '../steps.js';

export const stranger: Scenario = {
  title: 'stranger.aint, proven but without a relation, sends a PUSH',
  async run(demo) {
    const content = 'May I introduce myself?';
    const { id } = reportHeld(demo, await push(demo, 'stranger', 'PUSH', content), ['relation']);
    expectDeliveries(demo, content, 0);
    const { approvals } = await demo.transports.operator.call<HoldView>('POST', `/admin/holds/${id}/approve`);
    await reportDelivered(demo, 'stranger', id, `${approvals[0]?.by} approved this one message`);
    expectDeliveries(demo, content, 1);
  },
};
