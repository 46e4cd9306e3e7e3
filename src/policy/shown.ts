import { shortened } from '../core/text.js';
import { type Expression, ExpressionError, type Variables } from './expression.js';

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
export function shownValues(show: readonly Expression[], variables: Variables): Shown | undefined {
  const entries = show.flatMap((expression) => {
    const value = expression.evaluate(variables);
    return value instanceof ExpressionError ? [] : [[expression.text, bounded(value)] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
