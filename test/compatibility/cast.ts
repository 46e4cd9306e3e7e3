import { createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { Actor } from '../support/actors.js';
import { call } from '../support/http.js';

const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

/** An actor whose key follows from its name, so that it can sign for a state folder written long ago. */
function lasting(name: string): Actor {
  const key = Buffer.concat([PKCS8_PREFIX, createHash('sha256').update(`fixture ${name}`).digest()]);
  const privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  const publicKey = createPublicKey(privateKey);
  const rawKey = Buffer.from(publicKey.export({ format: 'jwk' }).x!, 'base64url');
  const keys = { privateKey, publicKey };
  return Object.assign(new Actor(name), { keys, rawKey, publicKey: `ed25519:${rawKey.toString('base64')}` });
}

export const operator = lasting('root.saint');
export const owner = lasting('alice.aint');
export const worker = lasting('worker.aint');
/** Has a relation in the config, an owner, an open channel and a held MCP call. */
export const planner = lasting('planner.aint');
/** Has holds. */
export const stranger = lasting('stranger.aint');
/** Has a relation from the admin API. */
export const granted = lasting('granted.aint');
/** Has a relation from a signed document. */
export const documented = lasting('documented.aint');
export const revoked = lasting('revoked.aint');
/** Is not in the config. */
export const claimant = lasting('claimant.aint');

export const REFUND = {
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: 'refund', arguments: { sum: 5 } },
};
export const messageOf = (content: string, fields = {}) => ({ to_agent: worker.name, content, ...fields });

/** Bound requests to a running gateway. */
export function clientOf({ url, adminUrl }: { url: string; adminUrl: string }) {
  const send = (actor: Actor, method, target, data?: object, headers = {}) => {
    const body = data ? JSON.stringify(data) : '';
    const origin = target.startsWith('/admin/') ? adminUrl : url;
    return call(origin, method, target, { ...actor.rfc9421(method, target, body), ...headers }, body);
  };
  return {
    send,
    admin: (method, path, data?: object) => send(operator, method, `/admin${path}`, data),
    push: (actor: Actor, content = 'hello', fields = {}, headers = {}) =>
      send(actor, 'POST', '/api/ipoll/push', messageOf(content, fields), headers),
  };
}
