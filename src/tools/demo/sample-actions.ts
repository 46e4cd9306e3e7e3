export const MEETING = {
  action: 'book_meeting',
  class: 'schedule_internal',
  path: '/calendar/events',
  body: { title: 'Incident review', attendees: ['planner.aint', 'worker.aint'], minutes: 30 },
};

export const DRAFT = {
  action: 'draft_email',
  class: 'draft_external',
  path: '/mail/drafts',
  body: { to: 'sales@example.com', subject: 'Renewal', text: 'We would like to renew for another year.' },
};

export const PAYMENT = {
  action: 'pay_invoice',
  class: 'financial',
  path: '/payments',
  body: { invoice: 'INV-1042', amount: '1200.00', currency: 'EUR' },
};

export type SampleAction = (typeof SAMPLE_ACTIONS)[number];

/** The sample agent's plain HTTP routes, each an action with an autonomy class. */
export const SAMPLE_ACTIONS = [MEETING, DRAFT, PAYMENT];
