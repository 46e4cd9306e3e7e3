export const SERVICE = 'office';

export const ASSISTANT_INTENTS = {
  read_calendar: { effect: 'allow' },
  draft_mail: { effect: 'report', show: ['args.to', 'args.subject'] },
  refund: {
    rules: [
      { when: 'args.amount > 50', then: 'ask', reason: 'Refunds above 50 need a person.' },
      { when: 'args.amount > 5000', then: 'deny', reason: 'Large refunds go through finance.' },
    ],
    budget: { sum: 'args.amount', limit: 500, per: '1d' },
    show: ['args.order', 'args.amount'],
  },
  pay_invoice: { class: 'financial', show: ['args.invoice', 'args.amount'] },
};

/** A held call gets its 428 almost at once, so that the demo does not stand still. */
export const ASSISTANT_ROUTES = [
  { method: 'GET', path: '/calendar', action: 'read_calendar' },
  { method: 'POST', path: '/drafts', action: 'draft_mail' },
  { method: 'POST', path: '/refunds', action: 'refund', hold_wait: '100ms' },
  { method: 'POST', path: '/payments', action: 'pay_invoice', hold_wait: '100ms' },
  { method: 'GET', path: '/account', action: 'allow' },
];
