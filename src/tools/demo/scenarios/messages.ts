import { laneAttestation } from '../../../client/documents.js';
import { Evidence } from '../../../client/evidence.js';
import type { ChannelView } from '../../../evidence/channels.js';
import type { HoldView } from '../../../holds/views.js';
import {
  expectDeliveries,
  expectSame,
  presignPush,
  push,
  reportAdmitted,
  reportDelivered,
  reportHeld,
  type Scenario,
} from '../steps.js';

export const admitted: Scenario = {
  title: 'planner.aint, which has a relation, sends a PUSH',
  async run(demo) {
    const content = 'The build is green.';
    await reportAdmitted(demo, await push(demo, 'planner', 'PUSH', content));
    expectDeliveries(demo, content, 1);
  },
};

export const attested: Scenario = {
  title: 'auditor.saint, with a relation and a lane attestation, sends a PUSH',
  async run(demo) {
    const { auditor, attester } = demo.keys;
    const lane = laneAttestation({ subject: auditor.name, lane: 3 }, attester);
    await new Evidence(demo.transports.auditor).post(lane);

    const content = 'The audit starts on Monday.';
    // Without a tag the signature is unbound, which proves M8 where a bound one proves M9.
    const send = presignPush(demo, 'auditor', content);
    await reportAdmitted(demo, await send(), ({ posture, floor, timing_waived }) => {
      expectSame('the posture and the waiver', [posture, timing_waived], [floor, undefined]);
      return `Nothing is waived: ${attester.name}, the demo's own attester, vouched for lane ${lane.lane}.`;
    });
    expectDeliveries(demo, content, 1);
  },
};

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
