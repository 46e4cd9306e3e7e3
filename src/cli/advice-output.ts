import type { DigitMeaning } from '../core/posture-meaning.js';
import type { Advice } from '../policy/advice.js';
import { type Lines, table } from './output.js';

/** Each gap and the command that closes it, or the reason if the gaps do not explain the decision. */
export function formatGaps({ gaps, reason }: Pick<Advice, 'gaps' | 'reason'>): Lines {
  if (gaps.length === 0 || !gaps.every((gap) => reason.includes(gap.reason))) return reason;
  return gaps.map(({ reason: why, command }) => [`- ${why}`, command ? `    ${command}` : undefined]);
}

export function digitTable(digits: readonly DigitMeaning[]): Lines {
  return table(digits.map(({ axis, digit, name, meaning }) => ({ digit: `${axis}${digit}`, axis: name, meaning })));
}
