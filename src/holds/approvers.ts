import { ownerOf, type Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Directory } from '../evidence/directory.js';
import type { Hold } from '../store/hold.js';
import { grantableNeeds } from './grant-scope.js';

/** The people whose approvals answer all that the hold asks now. An approval of an earlier action or rule does not. */
export function agreedBy({ approvals, action, classes, rules = [] }: Hold): Name[] {
  const answering = approvals.filter(
    (approval) =>
      approval.action === action &&
      approval.needs.includes('approval') &&
      classes.every((name) => approval.classes.includes(name)) &&
      rules.every((name) => approval.rules?.includes(name)),
  );
  return [...new Set(answering.map(({ by }) => by.name))];
}

/** The people whose approval would bring a waiting hold closer to its release. */
export async function whoCanApprove(snapshot: Snapshot, directory: Directory, hold: Hold): Promise<Name[]> {
  if (hold.status !== 'held') return [];
  const [operators, agreed] = [[...snapshot.config.operators.keys()], agreedBy(hold)];
  const candidates = new Set([
    ...(hold.needs.includes('approval') ? [ownerOf(snapshot, hold.actor.name), ...operators] : []).filter(
      (name) => name && !agreed.includes(name),
    ),
    ...(grantableNeeds(hold.needs).length > 0 ? operators : []),
  ]);
  const able: Name[] = [];
  for (const name of candidates) {
    if (name && name !== hold.actor.name && (await directory.isActive(snapshot, name))) able.push(name);
  }
  return able;
}
