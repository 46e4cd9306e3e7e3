import type { Rejection } from '../../../client/errors.js';
import { type Outcome, outcomeOf } from '../../../client/transport.js';
import type { HoldView } from '../../../holds/views.js';
import type { DemoEnvironment } from '../environment.js';
import { DRAFT, MEETING, PAYMENT, type SampleAction } from '../sample-actions.js';
import { expectSame, reportAdmitted, reportDelivered, reportHeld, type Scenario } from '../steps.js';

function requestAction({ transports }: DemoEnvironment, { path, body }: SampleAction): Promise<Outcome> {
  return transports.assistant.exchange('POST', path, body);
}

function expectDone({ agent }: DemoEnvironment, { action }: SampleAction, count: number): void {
  expectSame(`the number of times the agent did ${action}`, agent.done.get(action) ?? 0, count);
}

export const meeting: Scenario = {
  title: 'assistant.aint, whose owner is ops.aint, books a meeting',
  async run(demo) {
    await reportAdmitted(demo, await requestAction(demo, MEETING), (receipt) => {
      expectSame('the tier', receipt.tier, 'act_and_tell');
      return `${receipt.class} is ${receipt.tier} for this owner, so nobody is asked.`;
    });
    expectDone(demo, MEETING, 1);
  },
};

export const draft: Scenario = {
  title: 'It drafts an email to someone outside',
  async run(demo) {
    reportHeld(demo, await requestAction(demo, DRAFT), ['approval']);
    expectDone(demo, DRAFT, 0);
  },
};

export const payment: Scenario = {
  title: 'It pays an invoice, and its owner tries to allow that for good',
  async run(demo) {
    const { id } = reportHeld(demo, await requestAction(demo, PAYMENT), ['approval']);
    const override = `/admin/owners/${demo.keys.owner.name}/overrides/${PAYMENT.class}`;
    const request = { method: 'PUT', body: JSON.stringify({ tier: 'act_and_tell' }) };
    const { code, reason } = (await outcomeOf(await demo.transports.owner.fetch(override, request))).body as Rejection;
    expectSame('the answer to the override', code, 'denied');
    demo.print(`  refused    the override: ${reason}`);
    expectDone(demo, PAYMENT, 0);
    const { approvals } = await demo.transports.owner.call<HoldView>('POST', `/admin/holds/${id}/approve`);
    await reportDelivered(demo, 'assistant', id, `${approvals[0]?.by} approved this one payment`);
    expectDone(demo, PAYMENT, 1);
  },
};
