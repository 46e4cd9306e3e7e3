import type { VNode } from 'preact';
import { useSignedIn } from '../api/hooks.js';

/** What is wrong with the gateway's pod, such as an agent that can be called directly. */
export function PodWarnings(): VNode {
  const { warnings = [] } = useSignedIn().me;
  return (
    <>
      {warnings.map((warning) => (
        <p key={warning} class="notice reject" role="alert">
          {warning}
        </p>
      ))}
    </>
  );
}
