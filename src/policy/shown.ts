import { shortened } from '../core/text.js';
import { ExpressionError, type Variables } from './expression.js';
import type { RuleSet } from './rules.js';

const MAX_SHOWN_LENGTH = 512;

/** The values under `show`, by their expressions. A stored format. */
export type Shown = Readonly<Record<string, unknown>>;

function asJson(_key: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  return typeof value === 'bigint' ? Number(value) : value;
}

/** A value that is too long becomes the start of its text, which then ends in `…`. */
function bounded(value: unknown): unknown {
  if (typeof value === 'string') return shortened(value, MAX_SHOWN_LENGTH);
  const text = JSON.stringify(value, asJson);
  return text.length > MAX_SHOWN_LENGTH ? shortened(text, MAX_SHOWN_LENGTH) : JSON.parse(text);
}

/** A value that the request does not have is left out. */
export function shownValues(ruleSets: readonly RuleSet[], variables: Variables): Shown | undefined {
  const entries: [text: string, value: unknown][] = [];
  for (const { show } of ruleSets) {
    for (const expression of show) {
      const value = expression.evaluate(variables);
      if (!(value instanceof ExpressionError)) entries.push([expression.text, bounded(value)]);
    }
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
