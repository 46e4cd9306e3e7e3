import { explainPosture } from '../../core/posture-meaning.js';
import {
  bandOf,
  composePostures,
  legacyLabelOf,
  parseFloor,
  parsePosture,
  axesBelowFloor,
} from '../../core/posture.js';
import { digitTable } from '../advice-output.js';
import type { CliCommand, CommonOptions } from '../options.js';
import { show } from '../output.js';

const QUOTING = '\nQuote a posture, or leave out its #: a shell may read a bare # as a comment.';

function explain(options: CommonOptions & { floor?: string; waiveTiming?: boolean }, given: string): void {
  const posture = parsePosture(given);
  const floor = options.floor === undefined ? undefined : parseFloor(options.floor);
  const short = floor && axesBelowFloor(posture, floor, options);
  const [band, digits] = [bandOf(posture), explainPosture(posture)];
  const comparison = short && { floor, meets_floor: short.length === 0, short };
  show(options, { posture, band, legacy_label: legacyLabelOf(posture), digits, ...comparison }, () => [
    `${posture} is in the band "${band}".`,
    '',
    digitTable(digits),
    short && ['', short.length === 0 ? `It meets ${floor}.` : `It falls short of ${floor} on ${short.join(', ')}.`],
  ]);
}

function compose(options: CommonOptions, first: string, rest: string[]): void {
  const posture = composePostures(parsePosture(first), ...rest.map(parsePosture));
  show(options, { posture, band: bandOf(posture) }, () => posture);
}

export function posture(program: CliCommand): void {
  const group = program.command('posture').description('read and combine postures, offline');
  group
    .dataCommand('explain <posture>', 'say what each digit means')
    .option('--floor <posture>', 'also compare it with this floor')
    .option('--waive-timing', 'leave T out of that comparison')
    .addHelpText('after', QUOTING)
    .run(explain);
  group
    .dataCommand('compose <posture> <postures...>', 'give the posture of a path of several hops')
    .addHelpText('after', QUOTING)
    .run(compose);
}
