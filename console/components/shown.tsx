import type { VNode } from 'preact';
import type { Shown } from '../../src/policy/shown.js';
import { formatShown, labelledValues } from '../../src/policy/shown-text.js';
import { Fact } from './layout.js';
import { SafeText } from './text.js';

/** The values under `show` on one line, with long ones cut short. */
export function ShownLine({ shown }: { shown: Shown | undefined }): VNode | null {
  return shown ? (
    <span class="shown">
      <SafeText>{formatShown(shown)}</SafeText>
    </span>
  ) : null;
}

/** The values under `show`, each as it was kept. */
export function ShownFacts({ shown }: { shown: Shown | undefined }): VNode | null {
  return shown ? (
    <dl class="facts shown">
      {labelledValues(shown).map(([label, value]) => (
        <Fact key={label} name={label} text={value} />
      ))}
    </dl>
  ) : null;
}
