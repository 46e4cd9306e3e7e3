import type { HoldView } from '../../../holds/hold-views.js';
import { type Chapter, expectDeliveries, push, tellDelivered, tellHeld } from '../steps.js';

export const stranger: Chapter = {
  title: 'stranger.aint, proven but without a relation, sends a PUSH',
  async play(stage) {
    const content = 'May I introduce myself?';
    const { id } = tellHeld(stage, await push(stage, 'stranger', 'PUSH', content), ['relation']);
    expectDeliveries(stage, content, 0);
    const { approvals } = await stage.as.operator.call<HoldView>('POST', `/admin/holds/${id}/approve`);
    await tellDelivered(stage, 'stranger', id, `${approvals[0]?.by} approved this one message`);
    expectDeliveries(stage, content, 1);
  },
};
