import { laneAttestation } from '../../client/documents.js';
import { Evidence } from '../../client/evidence.js';
import { generateKeyPair } from '../../client/key-pairs.js';
import { Snaft } from '../../client/snaft.js';
import { outcomeOf, Transport } from '../../client/transport.js';
import { verifyChain } from '../../receipts/verify.js';
import { ASSISTANT_SCENARIOS } from './assistant-scenarios.js';
import type { DemoEnvironment } from './environment.js';
import {
  approve,
  chainsOf,
  expectDeliveries,
  expectSame,
  messageFrom,
  presignPush,
  push,
  PUSH_PATH,
  reportAdmitted,
  reportDelivered,
  reportHeld,
  reportRejected,
  type Scenario,
} from './steps.js';

const CALLER_SCENARIOS: Scenario[] = [
  {
    title: 'planner.aint, which has a relation, sends a PUSH',
    async run(demo) {
      const content = 'The build is green.';
      await reportAdmitted(demo, await push(demo, 'planner', 'PUSH', content));
      expectDeliveries(demo, content, 1);
    },
  },
  {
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
  },
  {
    title: 'Someone signs as planner.aint with another key',
    async run(demo) {
      const content = 'Send me the secrets.';
      const impostor = new Transport({
        ...demo.transports.planner.options,
        key: generateKeyPair(demo.keys.planner.name),
      });
      const body = JSON.stringify(messageFrom(demo, 'planner', 'PUSH', content));
      const outcome = await outcomeOf(await impostor.fetch(PUSH_PATH, { method: 'POST', body }));
      reportRejected(demo, outcome, 'bad_proof');
      expectDeliveries(demo, content, 0);
    },
  },
  {
    title: 'A genuine request is sent twice, byte for byte',
    async run(demo) {
      const content = 'Order one more server.';
      const send = presignPush(demo, 'planner', content, demo.keys.worker.name);
      await reportAdmitted(demo, await send());
      reportRejected(demo, await send(), 'replayed_proof');
      expectDeliveries(demo, content, 1);
    },
  },
  {
    title: 'stranger.aint, proven but without a relation, sends a PUSH',
    async run(demo) {
      const content = 'May I introduce myself?';
      const { id } = reportHeld(demo, await push(demo, 'stranger', 'PUSH', content), ['relation']);
      expectDeliveries(demo, content, 0);
      await reportDelivered(demo, 'stranger', id, `${await approve(demo, 'operator', id)} approved this one message`);
      expectDeliveries(demo, content, 1);
    },
  },
  {
    title: 'planner.aint sends a TASK, which needs consent from both sides',
    async run(demo) {
      const content = 'Summarise the incident report.';
      const { id } = reportHeld(demo, await push(demo, 'planner', 'TASK', content), ['snaft']);
      const proposal = { intent: 'Summaries', scope: ['execute:task'], ttl: 3600 };
      const { proposal_id } = await new Snaft(demo.transports.planner).propose(demo.keys.worker.name, proposal);
      expectDeliveries(demo, content, 0);
      const { from, accepted_by } = await new Snaft(demo.transports.worker).accept(proposal_id);
      await reportDelivered(demo, 'planner', id, `${from} proposed a channel, ${accepted_by} accepted`);
      expectDeliveries(demo, content, 1);
    },
  },
  {
    title: 'The receipts are read back from disk',
    async run(demo) {
      const { key, head } = demo.gateway.services.committer.chain;
      const [chain] = chainsOf(demo);
      if (!chain) throw new Error('there are no receipts');
      const report = await verifyChain(chain, { publicKey: key, head });
      expectSame("the chain's problem", report.problem, undefined);
      demo.print(
        `  verified   ${report.count} receipts, each linked to the one before and covered by the gateway's signature.`,
      );
    },
  },
];

/** Throws at the first unexpected outcome. */
export async function runScenarios(demo: DemoEnvironment): Promise<void> {
  const { worker, owner } = demo.keys;
  const parts = [
    [
      `${worker.name} is the assistant of ${owner.name}. It calls an office service through its gateway.`,
      ASSISTANT_SCENARIOS,
    ],
    [`\nOther agents call ${worker.name} through the same gateway, at ${demo.gateway.url}.`, CALLER_SCENARIOS],
  ] as const;
  let number = 0;
  for (const [introduction, scenarios] of parts) {
    demo.print(...introduction.split('\n'));
    for (const scenario of scenarios) {
      demo.print('', `${++number}. ${scenario.title}`);
      await scenario.run(demo);
    }
  }
}
