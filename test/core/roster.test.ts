import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Roster } from '../../src/core/roster.js';

test('a roster holds what a Set would, whatever the order of leaving, and leaving twice changes nothing', () => {
  const steps = fc.array(fc.option(fc.nat(), { freq: 2 }), { size: 'large' });
  fc.assert(
    fc.property(steps, (picks) => {
      const [roster, model, leavers] = [new Roster<number>(), new Set<number>(), [] as (() => void)[]];
      for (const pick of picks) {
        if (pick === null || leavers.length === 0) {
          model.add(leavers.length);
          leavers.push(roster.add(leavers.length));
        } else {
          model.delete(pick % leavers.length);
          leavers[pick % leavers.length]!();
        }
      }
      expect(roster.members().sort((one, other) => one - other)).toEqual([...model]);
    }),
    { seed: 1 },
  );
});
