import { type Actor, worker } from '../support/actors.js';
import type { Rig } from '../support/rig.js';

export const TASK = { poll_type: 'TASK' };

/** Makes a rig's gateway one with a mailbox and no upstream. */
export function withMailbox(config) {
  config.mailbox = true;
  delete config.upstream;
}

export const read = (rig: Rig, actor: Actor, path: string) => rig.send('GET', `/api/ipoll/${path}`, actor.jis());

export async function pull(rig: Rig, actor = worker, query = 'mark_read=true') {
  return (await read(rig, actor, `pull/${actor.name}?${query}`)).json.polls;
}

export async function history(rig: Rig, actor = worker, query = '') {
  return (await read(rig, actor, `history?agent=${actor.name}&${query}`)).json.polls;
}

export const respond = (rig: Rig, actor: Actor, poll_id, fields = {}, headers = {}) =>
  rig.send(
    'POST',
    '/api/ipoll/respond',
    { ...actor.jis(), ...headers },
    JSON.stringify({ poll_id, response: 'done', ...fields }),
  );

export const contents = (polls) => polls.map(({ content }) => content);
