import { shortened } from '../core/text.js';
import type { Shown } from './shown.js';

export const labelOf = (expression: string): string => expression.replace(/^args\.(?=[\w.]+$)/, '');

/** Each value as JSON under its label, so that a caller's string cannot pass for a number or for another value. */
export function labelledValues(shown: Shown, maxLength = Infinity): [label: string, value: string][] {
  return Object.entries(shown).map(([expression, value]) => [
    labelOf(expression),
    typeof value === 'string'
      ? JSON.stringify(shortened(value, maxLength))
      : shortened(JSON.stringify(value), maxLength),
  ]);
}

/** As in `order: "A-1", amount: 120`. The values are the caller's text. */
export function formatShown(shown: Shown, maxLength = 80): string {
  return labelledValues(shown, maxLength)
    .map(([label, value]) => `${label}: ${value}`)
    .join(', ');
}
