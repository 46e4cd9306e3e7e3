import type { VNode } from 'preact';
import { explainPosture } from '../../src/core/posture-meaning.js';
import { type Axis, digitsOf, type Posture, axesBelowFloor } from '../../src/core/posture.js';

interface Comparison {
  posture: Posture;
  floor: Posture;
  timingWaived?: boolean;
}

type DigitStatus = 'met' | 'short' | 'waived';

function statusOf(axis: Axis, { posture, floor, timingWaived }: Comparison): DigitStatus {
  if (!axesBelowFloor(posture, floor).includes(axis)) return 'met';
  return axis === 'T' && timingWaived ? 'waived' : 'short';
}

function requirementLabel(axis: Axis, status: DigitStatus, floor: Posture): string {
  const required = digitsOf(floor)[axis];
  if (status === 'short') return `needs ${required}`;
  if (status === 'waived') return `floor ${required}, waived`;
  return axis === 'R' && required > 0 ? 'any will do' : `floor ${required}`;
}

/** A compact view for table rows: each digit of the posture above the floor's. */
export function Digits(comparison: Comparison): VNode {
  const { posture, floor } = comparison;
  return (
    <span class="digits" role="img" aria-label={`posture ${posture}, floor ${floor}`}>
      {explainPosture(posture).map(({ axis, digit }) => (
        <span key={axis} class={statusOf(axis, comparison)}>
          <b>{digit}</b>
          <small>{digitsOf(floor)[axis]}</small>
        </span>
      ))}
    </span>
  );
}

export function PostureTiles(comparison: Comparison): VNode {
  return (
    <ul class="tiles" aria-label="Posture against the floor">
      {explainPosture(comparison.posture).map(({ axis, name, digit, meaning }) => {
        const status = statusOf(axis, comparison);
        return (
          <li key={axis} class={status}>
            <span>
              {axis} · {name}
            </span>
            <span>
              <b>{digit}</b> {requirementLabel(axis, status, comparison.floor)}
            </span>
            <small>{meaning}</small>
          </li>
        );
      })}
    </ul>
  );
}
