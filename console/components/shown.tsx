import type { VNode } from 'preact';
import { shortened } from '../../src/core/text.js';
import type { Shown } from '../../src/policy/shown.js';
import { labelOf } from '../../src/policy/shown-text.js';
import { Fact } from './layout.js';
import { SafeText } from './text.js';

const MAX_LENGTH_IN_LINE = 80;

/** A string keeps its quotes, so that it cannot pass for a number. It needs no escapes, being in an element of its own. */
function textOf(value: unknown, maxLength = Infinity): string {
  return typeof value === 'string' ? `"${shortened(value, maxLength)}"` : shortened(JSON.stringify(value), maxLength);
}

/** The values under `show` on one line, with long ones cut short. */
export function ShownLine({ shown }: { shown: Shown | undefined }): VNode | null {
  return shown ? (
    <span class="shown">
      {Object.entries(shown).map(([expression, value], index) => (
        <>
          <span class="muted">
            {index > 0 && ', '}
            {labelOf(expression)}:&nbsp;
          </span>
          <span class="value">
            <SafeText>{textOf(value, MAX_LENGTH_IN_LINE).replace(/\r?\n/g, ' ↵ ').replaceAll('\t', ' ')}</SafeText>
          </span>
        </>
      ))}
    </span>
  ) : null;
}

/** The values under `show`, each as it was kept. */
export function ShownFacts({ shown }: { shown: Shown | undefined }): VNode | null {
  return shown ? (
    <dl class="facts shown">
      {Object.entries(shown).map(([expression, value]) => (
        <Fact key={expression} name={labelOf(expression)}>
          <SafeText lines>{textOf(value)}</SafeText>
        </Fact>
      ))}
    </dl>
  ) : null;
}
