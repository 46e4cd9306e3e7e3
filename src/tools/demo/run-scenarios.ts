import { laneAttestation } from '../../client/documents.js';
import type { Rejection } from '../../client/errors.js';
import { Evidence } from '../../client/evidence.js';
import { generateKeyPair } from '../../client/key-pairs.js';
import { Snaft } from '../../client/snaft.js';
import { outcomeOf, Transport } from '../../client/transport.js';
import { verifyChain } from '../../receipts/verify.js';
import type { DemoEnvironment } from './environment.js';
import { DRAFT, MEETING, PAYMENT } from './sample-actions.js';
import {
  approve,
  chainsOf,
  expectDeliveries,
  expectDone,
  expectSame,
  messageFrom,
  presignPush,
  push,
  PUSH_PATH,
  reportAdmitted,
  reportDelivered,
  reportHeld,
  reportRejected,
  requestAction,
} from './steps.js';

const SCENARIOS: { title: string; run(demo: DemoEnvironment): Promise<void> }[] = [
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
    title: 'assistant.aint, whose owner is ops.aint, books a meeting',
    async run(demo) {
      await reportAdmitted(demo, await requestAction(demo, MEETING), (receipt) => {
        expectSame('the tier', receipt.tier, 'act_and_tell');
        return `${receipt.class} is ${receipt.tier} for this owner, so nobody is asked.`;
      });
      expectDone(demo, MEETING, 1);
    },
  },
  {
    title: 'It drafts an email to someone outside',
    async run(demo) {
      reportHeld(demo, await requestAction(demo, DRAFT), ['approval']);
      expectDone(demo, DRAFT, 0);
    },
  },
  {
    title: 'It pays an invoice, and its owner tries to allow that for good',
    async run(demo) {
      const { id } = reportHeld(demo, await requestAction(demo, PAYMENT), ['approval']);
      const override = `/admin/owners/${demo.keys.owner.name}/overrides/${PAYMENT.class}`;
      const request = { method: 'PUT', body: JSON.stringify({ tier: 'act_and_tell' }) };
      const { code, reason } = (await outcomeOf(await demo.transports.owner.fetch(override, request)))
        .body as Rejection;
      expectSame('the answer to the override', code, 'denied');
      demo.print(`  refused    the override: ${reason}`);
      expectDone(demo, PAYMENT, 0);
      await reportDelivered(demo, 'assistant', id, `${await approve(demo, 'owner', id)} approved this one payment`);
      expectDone(demo, PAYMENT, 1);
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
  demo.print(`A gateway at ${demo.gateway.url} guards ${demo.keys.worker.name}, an agent at ${demo.agent.url}.`);
  for (const [index, scenario] of SCENARIOS.entries()) {
    demo.print('', `${index + 1}. ${scenario.title}`);
    await scenario.run(demo);
  }
}
