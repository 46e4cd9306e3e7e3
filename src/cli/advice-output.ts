import type { DigitMeaning } from '../core/posture-meaning.js';
import type { Advice } from '../policy/advice.js';
import { type Fields, print } from './output.js';

/** Prints each gap and the command that closes it, or the reason if the gaps do not explain the decision. */
export function printGaps({ gaps, reason }: Pick<Advice, 'gaps' | 'reason'>): void {
  if (gaps.length === 0 || !gaps.every((gap) => reason.includes(gap.reason))) {
    print(reason);
    return;
  }
  for (const { digits, need, reason: why, command } of gaps) {
    print(`- ${digits.length > 0 ? digits.join(', ') : (need ?? 'also')}: ${why}`);
    if (command) print(`    ${command}`);
  }
}

export function digitFields({ axis, digit, name, meaning }: DigitMeaning): Fields {
  return { digit: `${axis}${digit}`, axis: name, meaning };
}
