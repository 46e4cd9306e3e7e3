import type { VNode } from 'preact';
import type { Decision } from '../../src/policy/verdict.js';
import { DECISION_NAMES } from '../components/format.js';
import { Icon } from '../components/icon.js';

export function DecisionIcon({ decision }: { decision: Decision }): VNode {
  return (
    <span class={`dot ${decision}`} role="img" aria-label={DECISION_NAMES[decision]}>
      <Icon name={decision} />
    </span>
  );
}
