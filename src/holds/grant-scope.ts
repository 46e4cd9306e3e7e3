import type { Need } from '../policy/verdict.js';

interface Waiting {
  actor: string;
  action: string;
  recipient: string;
  needs: readonly Need[];
}

/** The needs that an approval for a while can meet. `approval` is not one, because `ask_first` asks each time. */
export function grantableNeeds(needs: readonly Need[]): Need[] {
  return needs.filter((need) => need === 'relation' || need === 'snaft');
}

/** Whether approving `approved` for a while gives `other` all that it lacks. */
export function isReleasedByGrant(approved: Waiting, other: Waiting): boolean {
  const granted = grantableNeeds(approved.needs);
  const isAlike = (['actor', 'action', 'recipient'] as const).every((key) => approved[key] === other[key]);
  return isAlike && other.needs.every((need) => granted.includes(need));
}
