import { laneAttestation } from '../../../client/documents.js';
import { Evidence } from '../../../client/evidence.js';
import { expectDeliveries, expectSame, presignPush, reportAdmitted, type Scenario } from '../steps.js';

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
