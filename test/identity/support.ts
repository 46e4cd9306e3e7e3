import type { Actor } from '../support/actors.js';
import { messageFrom, PUSH, type Rig } from '../support/rig.js';
import { identityDocument, lab } from '../support/signed-documents.js';

export function withIdentityAttester(config) {
  config.attesters = { [lab.name]: { public_key: lab.publicKey, attests: ['identity'], names: ['*.agents.aint'] } };
  config.actors['*.agents.aint'] = { relation: { intents: ['*'] } };
}

export const headerOf = (document) => ({
  'cortex-identity': Buffer.from(JSON.stringify(document)).toString('base64url'),
});

/** Any request under a bound proof, with an identity document. */
export function vouched(rig: Rig, pod: Actor, method, target, data?: object, headers = {}) {
  const body = data ? JSON.stringify(data) : '';
  const proof = { ...pod.rfc9421(method, target, body), ...headerOf(identityDocument(pod)) };
  return rig.send(method, target, { ...proof, ...headers }, body);
}

export const pushWith = (rig: Rig, pod: Actor, document = identityDocument(pod), fields = {}) =>
  vouched(rig, pod, 'POST', PUSH, JSON.parse(messageFrom(pod, fields)), headerOf(document));
