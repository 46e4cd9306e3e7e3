import type { Block, Row } from './block.js';

export interface ReceiptFilter {
  /** Milliseconds since the epoch. `since` is included, and `until` is not. */
  since?: number;
  until?: number;
  /** Each matches any part of a value, in any letter case. In double quotes it must be the whole value. */
  actor?: string;
  action?: string;
  rule?: string;
  decision?: string;
  event?: string;
  hold?: string;
  /** Leaves out the admitted requests to the admin port. It tells whether an action is one of that port's. */
  isAdminAction?: (action: string) => boolean;
  /** Only what was this owner's when it happened. `atUpgrade` is for the receipts of version 0.1.0. */
  owner?: { name: string; atUpgrade: { at: number; agents: readonly string[] } };
}

export interface CompiledFilter {
  /** False if no row of the block can match. It is much quicker than trying each. */
  mayMatch(block: Block): boolean;
  matches(row: Row): boolean;
}

type TextField = 'actor' | 'action' | 'rule' | 'decision' | 'event' | 'hold';
type Test<Value> = (value: Value) => boolean;

function textTest(field: TextField, given: string): Test<string> {
  if (field === 'decision' || field === 'event' || field === 'hold') return (value) => value === given;
  const text = given.toLowerCase();
  const whole = /^"(.+)"$/s.exec(text)?.[1];
  return whole === undefined ? (value) => value.toLowerCase().includes(text) : (value) => value.toLowerCase() === whole;
}

function ownerTest({ name, atUpgrade }: NonNullable<ReceiptFilter['owner']>): Test<Row> {
  const agents = new Set(atUpgrade.agents);
  return ({ owner, actor, event, at }) =>
    owner === ''
      ? at < atUpgrade.at && agents.has(actor) && (event === 'decision' || event === 'hold')
      : owner === name;
}

export function compileFilter(filter: ReceiptFilter): CompiledFilter {
  const { since = 0, until = Infinity, isAdminAction, owner } = filter;
  const fields = (['hold', 'decision', 'event', 'actor', 'action', 'rule'] as const).flatMap((field) => {
    const given = filter[field];
    return given ? { field, test: textTest(field, given) } : [];
  });
  const isOwn = owner && ownerTest(owner);
  return {
    mayMatch: ({ columns }) => fields.every(({ field, test }) => columns[field].values.some(test)),
    matches: (row) =>
      row.event !== '' &&
      row.at >= since &&
      row.at < until &&
      (isOwn?.(row) ?? true) &&
      !(row.onAdminPath && row.decision === 'admit' && isAdminAction?.(row.action)) &&
      fields.every(({ field, test }) => test(row[field])),
  };
}
