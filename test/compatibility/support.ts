import { createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { Actor } from '../support/actors.js';
import { call } from '../support/http.js';

const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

/** An actor whose key follows from its name, so that a test can sign as an actor of a fixture. */
function fixedActor(name: string): Actor {
  const key = Buffer.concat([PKCS8_PREFIX, createHash('sha256').update(`fixture ${name}`).digest()]);
  const privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  const publicKey = createPublicKey(privateKey);
  const rawKey = Buffer.from(publicKey.export({ format: 'jwk' }).x!, 'base64url');
  const keys = { privateKey, publicKey };
  return Object.assign(new Actor(name), { keys, rawKey, publicKey: `ed25519:${rawKey.toString('base64')}` });
}

export const operator = fixedActor('root.saint');
/** Has a score, an override, a feed and unsent notifications. */
export const owner = fixedActor('alice.aint');
export const attester = fixedActor('lab.saint');
export const worker = fixedActor('worker.aint');
/** Has a relation in the config, an owner, channels, attestations, an MCP session and held MCP calls. */
export const planner = fixedActor('planner.aint');
/** Has a relation in the config, and nothing stored. */
export const colleague = fixedActor('colleague.aint');
/** Has one hold in each status. */
export const stranger = fixedActor('stranger.aint');
/** Has a relation from the admin API. */
export const granted = fixedActor('granted.aint');
/** Has a grant from an approval with `for_seconds`. */
export const approved = fixedActor('approved.aint');
/** Has a relation from a signed document. */
export const documented = fixedActor('documented.aint');
/** Has a relation in the config that an operator deleted. */
export const dismissed = fixedActor('dismissed.aint');
export const revoked = fixedActor('revoked.aint');
/** Has an active claim, and is not in the config. */
export const claimant = fixedActor('claimant.aint');
/** Has started a claim, and not completed it. */
export const applicant = fixedActor('applicant.aint');
/** The key of the operator's console sign-in. */
export const browser = fixedActor('browser');

export const SESSION = { 'mcp-session-id': 'fixture-session' };
export const PING = { jsonrpc: '2.0', id: 1, method: 'ping' };
export const refund = (sum: number) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: 'refund', arguments: { sum } },
});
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
