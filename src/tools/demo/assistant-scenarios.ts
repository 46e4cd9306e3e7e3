import { setTimeout as sleep } from 'node:timers/promises';
import type { Rejection } from '../../client/errors.js';
import type { HoldState } from '../../client/holds.js';
import { type Outcome, outcomeOf } from '../../client/transport.js';
import { formatShown } from '../../policy/shown-text.js';
import type { BudgetView } from '../../servers/admin/endpoints/budgets.js';
import { SERVICE } from './assistant-policy.js';
import type { DemoEnvironment } from './environment.js';
import { approve, chainsOf, expectSame, lastReceipt, type Scenario } from './steps.js';

const WEBHOOK_WAIT_MILLISECONDS = 30_000;

export function serviceUrl({ gateway }: DemoEnvironment): string {
  return `${gateway.outboundUrl}/services/${SERVICE}`;
}

function say({ print }: DemoEnvironment, outcome: string, text: string): void {
  print(`  ${outcome.padEnd(9)}  ${text}`);
}

/** Calls the service as the assistant does, with no key, and checks that the service acts only if the call is admitted. */
async function call(demo: DemoEnvironment, decision: string, path: string, body?: object): Promise<Outcome> {
  const method = body ? 'POST' : 'GET';
  const timesDone = (): number => demo.service.done.get(`${method} ${path}`) ?? 0;
  const before = timesDone();
  const init = body && { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const outcome = await outcomeOf(await fetch(serviceUrl(demo) + path, init));
  expectSame(`the decision on ${method} ${path}`, outcome.decision, decision);
  expectSame('the number of times the service acted', timesDone() - before, decision === 'admit' ? 1 : 0);
  return outcome;
}

/** What is printed of the call is read from its receipt. */
async function expectAdmitted(demo: DemoEnvironment, path: string, body?: object): Promise<void> {
  await call(demo, 'admit', path, body);
  const { method, shown } = await lastReceipt(
    demo,
    (receipt) => receipt.service !== undefined && receipt.path === path,
  );
  say(demo, 'admitted', `${method} ${path}${shown ? `  ${formatShown(shown)}` : ''}`);
}

async function expectHeld(demo: DemoEnvironment, path: string, body: object, rule?: string): Promise<string> {
  const hold = (await call(demo, 'hold', path, body)).body as HoldState;
  expectSame('the rule', hold.rule, rule);
  say(demo, 'held', hold.reason);
  return hold.id;
}

export const ASSISTANT_SCENARIOS: Scenario[] = [
  {
    title: 'The assistant reads the calendar, and nobody is asked',
    run: (demo) => expectAdmitted(demo, '/calendar'),
  },
  {
    title: 'It drafts a mail, and its owner is told',
    async run(demo) {
      await expectAdmitted(demo, '/drafts', { to: 'sam@example.com', subject: 'Your order', text: 'It ships today.' });
      const deadline = Date.now() + WEBHOOK_WAIT_MILLISECONDS;
      while (!demo.service.report && Date.now() < deadline) await sleep(25);
      const { actor, action } = demo.service.report ?? {};
      expectSame('the reported action', action, 'draft_mail');
      say(demo, 'reported', `The webhook of ${demo.keys.owner.name} heard that ${actor} did ${action}.`);
    },
  },
  {
    title: 'It refunds 20',
    run: (demo) => expectAdmitted(demo, '/refunds', { order: 'A-1001', amount: 20 }),
  },
  {
    title: 'It wants to refund 450',
    async run(demo) {
      const refund = { order: 'A-1002', amount: 450 };
      const id = await expectHeld(demo, '/refunds', refund, 'refund: when args.amount > 50');
      say(
        demo,
        'approved',
        `${await approve(demo, 'owner', id)} approved this one refund, and the assistant calls again.`,
      );
      await expectAdmitted(demo, '/refunds', refund);
    },
  },
  {
    title: 'It wants to refund 40, which is small, but too much for one day',
    async run(demo) {
      await expectHeld(demo, '/refunds', { order: 'A-1003', amount: 40 }, 'refund: budget of 500 per 1d');
      const [budget] = (await demo.transports.owner.call<{ budgets: BudgetView[] }>('GET', '/admin/budgets')).budgets;
      expectSame("the budget's use", budget?.used, 470);
      say(demo, 'budget', `${budget?.subject} has used ${budget?.used} of ${budget?.limit}.`);
    },
  },
  {
    title: 'It wants to pay an invoice, and its owner tries to allow that for good',
    async run(demo) {
      await expectHeld(demo, '/payments', { invoice: 'INV-1042', amount: 1200 });
      const override = `/admin/owners/${demo.keys.owner.name}/overrides/financial`;
      const request = { method: 'PUT', body: JSON.stringify({ tier: 'act_and_tell' }) };
      const { code, reason } = (await outcomeOf(await demo.transports.owner.fetch(override, request)))
        .body as Rejection;
      expectSame('the answer to the override', code, 'denied');
      say(demo, 'refused', reason);
    },
  },
  {
    title: "It never has the service's key",
    async run(demo) {
      const { key, url } = demo.service;
      const direct = await outcomeOf(await fetch(`${url}/refunds`, { method: 'POST' }));
      expectSame("the service's answer", direct.status, 401);
      say(demo, 'refused', `Called without the gateway, the service answers ${direct.status}.`);
      const { body } = await call(demo, 'admit', '/account');
      expectSame("the service's answer", body, { key: '*'.repeat(key.length) });
      for (const chain of chainsOf(demo))
        for await (const { text } of chain.lines())
          expectSame('whether a receipt has the key', text.includes(key), false);
      say(demo, 'masked', `When the service repeats its key, the assistant gets ${JSON.stringify(body)}.`);
    },
  },
];
