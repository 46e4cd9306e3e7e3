import type { Actor } from './actors.js';
import type { Rig } from './rig.js';

export const claimStep = (rig: Rig, actor: Actor, step: string, data?: object) =>
  rig.bound(actor, 'POST', `/api/ains/claim/${step}`, data);

export const startClaim = (rig: Rig, actor: Actor, fields = {}) =>
  claimStep(rig, actor, 'start', { domain: actor.name, public_key: actor.publicKey, ...fields });

/** Starts and completes a claim, and returns the completed claim. */
export async function claim(rig: Rig, actor: Actor) {
  const started = await startClaim(rig, actor);
  const completed = await claimStep(rig, actor, 'complete');
  if (completed.status !== 200) throw new Error(`${started.text} ${completed.text}`);
  return completed.json;
}

/** The same key under another name. */
export const renamed = (actor: Actor, name: string): Actor => Object.assign(Object.create(actor), { name });

/** The status of a request that needs an identity and nothing else. */
export const pullStatus = async (rig: Rig, actor: Actor) =>
  (await rig.send('GET', `/api/ipoll/pull/${actor.name}`, actor.jis())).status;
