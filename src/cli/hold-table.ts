import { shortened } from '../core/text.js';
import type { HoldView } from '../holds/views.js';
import { formatShown } from '../policy/shown-text.js';
import { formatTime, type Lines, table } from './output.js';

export function holdTable(holds: readonly HoldView[], whenEmpty?: string): Lines {
  const anyHas = (field: keyof HoldView): boolean => holds.some((hold) => hold[field]);
  const [hasQuorum, hasRules, hasCalls, hasShown] = (['approvals_needed', 'rule', 'call', 'shown'] as const).map(
    anyHas,
  );
  const hasPreviews = holds.some(({ preview, shown }) => preview && !shown);
  const rows = holds.map(({ id, status, actor, action, needs, call, ...hold }) => ({
    id,
    status,
    actor,
    action,
    needs,
    since: formatTime(hold.created_at),
    ...(hasQuorum && { agreed: hold.agreed_by && `${hold.agreed_by.length}/${hold.approvals_needed}` }),
    ...(hasRules && { rule: hold.rule }),
    // The last columns, so that a caller's text cannot shift the others.
    ...(hasCalls && { call: call && shortened(call, 80) }),
    ...(hasShown && { shown: hold.shown && formatShown(hold.shown) }),
    ...(hasPreviews && { body: hold.preview && shortened(hold.preview, 80) }),
  }));
  return table(rows, whenEmpty);
}
