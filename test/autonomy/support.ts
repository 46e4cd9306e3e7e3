import { isGenuine } from '../../examples/verify-notification.mjs';
import { Actor, planner } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { Rig } from '../support/rig.js';

/** Owns the planner, with a score of 65. */
export const owner = new Actor('ops.aint');
/** Owns the rival, with a score of 90. */
export const otherOwner = new Actor('sales.aint');
export const rival = new Actor('rival.aint');
/** Has a relation and no owner. */
export const orphan = new Actor('orphan.aint');

/** The route of each action is a POST to `/<action>`, or to a path below it. */
export const INTENTS = {
  profile: { class: 'read_profile' },
  team: { class: 'read_team' },
  meet: { class: 'schedule_internal', context: 'work' },
  party: { class: 'schedule_internal', context: 'social' },
  draft: { class: 'draft_external' },
  send: { class: 'send_external' },
  pay: { class: 'financial', context: 'work' },
  govern: { class: 'governance' },
};

type Edit = (config: any) => unknown;

export const withOwners = (edit?: Edit) => (config) => {
  const relation = () => ({ intents: ['*'] });
  config.owners = {
    [owner.name]: { public_key: owner.publicKey, sync_score: 65 },
    [otherOwner.name]: { public_key: otherOwner.publicKey, sync_score: 90 },
  };
  config.actors[planner.name].owner = owner.name;
  config.actors[rival.name] = { public_key: rival.publicKey, owner: otherOwner.name, relation: relation() };
  config.actors[orphan.name] = { public_key: orphan.publicKey, relation: relation() };
  config.policy.intents = structuredClone(INTENTS);
  config.policy.routes = Object.keys(INTENTS).map((action) => ({ method: 'POST', path: `/${action}/**`, action }));
  edit?.(config);
};

export const startWithOwners = (edit?: Edit) => Rig.start(withOwners(edit));

export const act = (rig: Rig, action: string, actor = planner, body = {}) =>
  rig.bound(actor, 'POST', `/${action}`, body);

export const decisionOn = async (rig: Rig, action: string, actor = planner) =>
  (await act(rig, action, actor)).headers['cortex-decision'];

export const override = (rig: Rig, name: string, tier: string, { context = undefined as any, by = owner } = {}) =>
  rig.admin('PUT', `/owners/${owner.name}/overrides/${name}`, { tier, context }, by);

export const setScore = (rig: Rig, score) => rig.admin('PUT', `/owners/${owner.name}/score`, { sync_score: score });

export const feedOf = async (rig: Rig, who = owner) =>
  (await rig.admin('GET', `/owners/${who.name}/feed`, undefined, who)).json.feed;

export async function restart(rig: Rig, edit?: Edit) {
  await rig.stop();
  rig.write(edit);
  await rig.start();
}

/** Starts a webhook receiver that records its notifications. */
export async function startReceiver() {
  const server = await Agent.start();
  return Object.assign(server, { notifications: () => server.received.map(({ body }) => JSON.parse(body)) });
}

/** Checks a notification with the example that users are given. */
export const isSignedBy = (key: string, received: Agent['received'][number], recipient = owner.name) =>
  isGenuine(received, Buffer.from(received.body), key, recipient);
