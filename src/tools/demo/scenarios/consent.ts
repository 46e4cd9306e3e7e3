import type { ChannelView } from '../../../evidence/channels.js';
import { expectDeliveries, push, reportDelivered, reportHeld, type Scenario } from '../steps.js';

export const consent: Scenario = {
  title: 'planner.aint sends a TASK, which needs consent from both sides',
  async run(demo) {
    const content = 'Summarise the incident report.';
    const { id } = reportHeld(demo, await push(demo, 'planner', 'TASK', content), ['snaft']);
    const proposal = { to: demo.keys.worker.name, intent: 'Summaries', scope: ['execute:task'], ttl: 3600 };
    const { proposal_id } = await demo.transports.planner.call<ChannelView>('POST', '/api/snaft/propose', proposal);
    expectDeliveries(demo, content, 0);
    const { from, accepted_by } = await demo.transports.worker.call<ChannelView>(
      'POST',
      `/api/snaft/accept/${proposal_id}`,
    );
    await reportDelivered(demo, 'planner', id, `${from} proposed a channel, ${accepted_by} accepted`);
    expectDeliveries(demo, content, 1);
  },
};
