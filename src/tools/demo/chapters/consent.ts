import type { ChannelView } from '../../../evidence/channels.js';
import { type Chapter, expectDeliveries, push, tellDelivered, tellHeld } from '../steps.js';

export const consent: Chapter = {
  title: 'planner.aint sends a TASK, which needs consent from both sides',
  async play(stage) {
    const content = 'Summarise the incident report.';
    const { id } = tellHeld(stage, await push(stage, 'planner', 'TASK', content), ['snaft']);
    const proposal = { to: stage.keys.worker.name, intent: 'Summaries', scope: ['execute:task'], ttl: 3600 };
    const { proposal_id } = await stage.as.planner.call<ChannelView>('POST', '/api/snaft/propose', proposal);
    expectDeliveries(stage, content, 0);
    const { from, accepted_by } = await stage.as.worker.call<ChannelView>('POST', `/api/snaft/accept/${proposal_id}`);
    await tellDelivered(stage, 'planner', id, `${from} proposed a channel, ${accepted_by} accepted`);
    expectDeliveries(stage, content, 1);
  },
};
