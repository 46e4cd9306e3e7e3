import { Client, parseKeyFile } from '../../src/client/index.js';

export const pairOf = (actor) => parseKeyFile(JSON.stringify(actor.keyFile));

export const clientOf = (rig, actor, options = {}) =>
  new Client({ url: rig.url, gateway: 'worker.aint', key: pairOf(actor), ...options });
