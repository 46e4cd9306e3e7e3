import type { VNode } from 'preact';
import type { Decision } from '../../src/policy/verdict.js';
import { DECISION_NAMES } from '../parts/format.js';
import { Icon } from '../parts/icon.js';

export function Outcome({ decision }: { decision: Decision }): VNode {
  return (
    <span class={`dot ${decision}`} role="img" aria-label={DECISION_NAMES[decision]}>
      <Icon name={decision} />
    </span>
  );
}
