import type { Advice } from '../policy/advice-answers.js';
import { say } from './output.js';

/** Each gap with its digits and the command that closes it, or the reason where gaps do not explain the answer. */
export function printGaps({ gaps, reason }: Pick<Advice, 'gaps' | 'reason'>): void {
  if (gaps.length === 0 || !gaps.every((gap) => reason.includes(gap.reason))) {
    say(reason);
    return;
  }
  for (const { digits, need, reason: why, command } of gaps) {
    say(`- ${digits.length > 0 ? digits.join(', ') : (need ?? 'also')}: ${why}`);
    if (command) say(`    ${command}`);
  }
}
