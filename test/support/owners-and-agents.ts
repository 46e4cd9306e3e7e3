import { Actor, operator } from './actors.js';
import type { Rig } from './rig.js';

export const alice = new Actor('alice.aint');
export const bob = new Actor('bob.aint');
/** Alice's agent. */
export const assistant = new Actor('assistant.aint');
/** Bob's agent. */
export const buyer = new Actor('buyer.aint');

/** Adds two owners to a config, with an agent each, and an action for each kind of tier. */
export function withOwnersAndAgents(config) {
  config.claims = 'review';
  config.owners = {
    [alice.name]: { public_key: alice.publicKey, sync_score: 65 },
    [bob.name]: { public_key: bob.publicKey, sync_score: 20 },
  };
  for (const [agent, owner] of [
    [assistant, alice],
    [buyer, bob],
  ] as const) {
    config.actors[agent.name] = { public_key: agent.publicKey, owner: owner.name, relation: { intents: ['*'] } };
  }
  for (const [action, path, intent] of [
    ['book_meeting', '/meetings', { class: 'schedule_internal' }],
    ['draft_email', '/drafts', { class: 'draft_external' }],
    ['send_email', '/mail', { class: 'send_external', context: 'customers' }],
    ['pay_invoice', '/payments', { class: 'financial' }],
  ] as const) {
    config.policy.intents[action] = intent;
    config.policy.routes.push({ method: 'POST', path, action });
  }
}

export async function consoleLink(rig: Rig, person = operator) {
  return rig.adminUrl + (await rig.admin('POST', '/console/links', undefined, person)).json.path;
}

/** A bound POST of exactly these bytes. */
export function post(rig: Rig, actor: Actor, target, body: string | Buffer, headers = {}) {
  return rig.send('POST', target, { ...headers, ...actor.rfc9421('POST', target, body) }, body);
}

export async function claimName(rig: Rig, claimant: Actor, description) {
  await rig.bound(claimant, 'POST', '/api/ains/claim/start', {
    domain: claimant.name,
    public_key: claimant.publicKey,
    description,
  });
  return rig.bound(claimant, 'POST', '/api/ains/claim/complete');
}
