import type { VNode } from 'preact';
import { explainPosture } from '../../src/core/posture-meaning.js';
import { type Axis, digitsOf, type Posture, shortAxes } from '../../src/core/posture.js';

interface Comparison {
  posture: Posture;
  floor: Posture;
  timingWaived?: boolean;
}

type Standing = 'met' | 'short' | 'waived';

function standingOf(axis: Axis, { posture, floor, timingWaived }: Comparison): Standing {
  if (!shortAxes(posture, floor).includes(axis)) return 'met';
  return axis === 'T' && timingWaived ? 'waived' : 'short';
}

function demandOf(axis: Axis, standing: Standing, floor: Posture): string {
  const required = digitsOf(floor)[axis];
  if (standing === 'short') return `needs ${required}`;
  if (standing === 'waived') return `floor ${required}, waived`;
  return axis === 'R' && required > 0 ? 'any will do' : `floor ${required}`;
}

/** The five digits over the floor's five, small enough for a row. */
export function Digits(comparison: Comparison): VNode {
  const { posture, floor } = comparison;
  return (
    <span class="digits" role="img" aria-label={`posture ${posture}, floor ${floor}`}>
      {explainPosture(posture).map(({ axis, digit }) => (
        <span key={axis} class={standingOf(axis, comparison)}>
          <b>{digit}</b>
          <small>{digitsOf(floor)[axis]}</small>
        </span>
      ))}
    </span>
  );
}

/** Each digit with its floor and its meaning. */
export function PostureTiles(comparison: Comparison): VNode {
  return (
    <ul class="tiles" aria-label="Posture against the floor">
      {explainPosture(comparison.posture).map(({ axis, name, digit, meaning }) => {
        const standing = standingOf(axis, comparison);
        return (
          <li key={axis} class={standing}>
            <span class="axis">
              {axis} · {name}
            </span>
            <span>
              <b>{digit}</b> {demandOf(axis, standing, comparison.floor)}
            </span>
            <small>{meaning}</small>
          </li>
        );
      })}
    </ul>
  );
}
