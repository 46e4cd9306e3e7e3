import type { VNode } from 'preact';
import type { HoldForReview } from '../../src/servers/admin/endpoints/holds.js';
import { useSignedIn } from '../api/hooks.js';
import { Fact, RelativeTime } from '../components/layout.js';
import { SafeText } from '../components/text.js';

/** Who has approved a hold and, where it takes several people, who still can. */
export function Approvers({ hold }: { hold: HoldForReview }): VNode | null {
  const { me } = useSignedIn();
  const { approvals, agreed_by: agreed, approvals_needed: needed = 1, can_approve: able } = hold;
  const isCounting = hold.status === 'held' && agreed !== undefined && hold.needs.includes('approval');
  if (!isCounting && approvals.length === 0) return null;
  const named = (name: string): string => (name === me.name ? `${name} (you)` : name);
  return (
    <section class="approvers" aria-label="Approvals">
      {isCounting && (
        <h3>
          {agreed.length} of {needed} people have agreed
        </h3>
      )}
      <dl class="facts">
        <Fact name="Approved by">
          {approvals.length > 0 &&
            approvals.map(({ by, at, note }) => (
              <div key={by + at}>
                {named(by)}, <RelativeTime at={at} />
                {isCounting && !agreed.includes(by) && ' (before it changed, so that does not count)'}
                {note && (
                  <p class="muted">
                    “<SafeText lines>{note}</SafeText>”
                  </p>
                )}
              </div>
            ))}
        </Fact>
        <Fact name="Who still can">{isCounting && (able.map(named).join(', ') || 'Nobody')}</Fact>
      </dl>
      {isCounting && agreed.length + able.length < needed && (
        <p class="notice reject">Too few people can approve it. An operator can add one to the config.</p>
      )}
    </section>
  );
}
