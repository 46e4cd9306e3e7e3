import type { Services } from '../../app/assemble.js';
import type { Name } from '../../core/names.js';
import type { MeshRevocation } from './protocol.js';

/** Longer than the age that a list can have, so that a replica with an older list never lifts what another has added. */
const SETTLE_MILLISECONDS = 3000;

/**
 * Makes this gateway's revocations follow the mesh's list, which was asked for at `askedAt`. They are stored in the
 * attester's name, and only those are ever lifted here.
 */
export async function followRevocations(
  { revocations, directory, config, store, holdReview, afterKeyChange, log }: Services,
  { attester, revoked, askedAt }: { attester: Name; revoked: readonly MeshRevocation[]; askedAt: number },
): Promise<void> {
  const known = await revocations.list();
  const [local, listed] = [known, revoked].map((list) => new Set(list.map(({ name }) => name)));
  const added = revoked.filter(({ name }) => !local?.has(name));
  const lifted = known.filter(
    ({ name, by, at }) => by === attester && !listed?.has(name) && at < askedAt - SETTLE_MILLISECONDS,
  );
  if (added.length + lifted.length === 0) return;

  for (const { name, reason } of added) {
    const key = await directory.keyOf(config.current, name).catch(() => undefined);
    await revocations.add({ name, key, reason, by: attester, at: Date.now() });
    log.info({ agent: name }, 'revoked in the mesh');
  }
  await afterKeyChange();
  // What a name had authorised must be ended for good, on every replica, before it counts again.
  if (lifted.length === 0 || !(await store.replicasAgree(config.current.hash))) return;
  await holdReview.task.idle();
  for (const { name } of lifted)
    if (await revocations.lift(name, attester)) log.info({ agent: name }, 'no longer revoked in the mesh');
}
