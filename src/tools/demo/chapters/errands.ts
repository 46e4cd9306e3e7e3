import type { Rejection } from '../../../client/errors.js';
import { type Outcome, outcomeOf } from '../../../client/transport.js';
import type { HoldView } from '../../../holds/hold-views.js';
import { DRAFT, type Errand, MEETING, PAYMENT } from '../errands.js';
import type { Stage } from '../stage.js';
import { type Chapter, expectSame, tellAdmitted, tellDelivered, tellHeld } from '../steps.js';

function ask({ as }: Stage, { path, body }: Errand): Promise<Outcome> {
  return as.assistant.exchange('POST', path, body);
}

function expectDone({ agent }: Stage, { action }: Errand, count: number): void {
  expectSame(`the number of times the agent did ${action}`, agent.done.get(action) ?? 0, count);
}

export const meeting: Chapter = {
  title: 'assistant.aint, whose owner is ops.aint, books a meeting',
  async play(stage) {
    await tellAdmitted(stage, await ask(stage, MEETING), (receipt) => {
      expectSame('the tier', receipt.tier, 'act_and_tell');
      return `${receipt.class} is ${receipt.tier} for this owner, so nobody is asked.`;
    });
    expectDone(stage, MEETING, 1);
  },
};

export const draft: Chapter = {
  title: 'It drafts an email to someone outside',
  async play(stage) {
    tellHeld(stage, await ask(stage, DRAFT), ['approval']);
    expectDone(stage, DRAFT, 0);
  },
};

export const payment: Chapter = {
  title: 'It pays an invoice, and its owner tries to allow that for good',
  async play(stage) {
    const { id } = tellHeld(stage, await ask(stage, PAYMENT), ['approval']);
    const override = `/admin/owners/${stage.keys.owner.name}/overrides/${PAYMENT.class}`;
    const loosening = { method: 'PUT', body: JSON.stringify({ tier: 'act_and_tell' }) };
    const { code, reason } = (await outcomeOf(await stage.as.owner.fetch(override, loosening))).body as Rejection;
    expectSame('the answer to the override', code, 'denied');
    stage.say(`  refused    the override: ${reason}`);
    expectDone(stage, PAYMENT, 0);
    const { approvals } = await stage.as.owner.call<HoldView>('POST', `/admin/holds/${id}/approve`);
    await tellDelivered(stage, 'assistant', id, `${approvals[0]?.by} approved this one payment`);
    expectDone(stage, PAYMENT, 1);
  },
};
