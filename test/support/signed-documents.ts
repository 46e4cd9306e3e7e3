import { createHash, randomUUID } from 'node:crypto';
import { Actor, planner, worker } from './actors.js';
import type { Rig } from './rig.js';

/** Vouches for lanes and Airlock runs, once `withAttester` has put it in the config. */
export const lab = new Actor('lab.saint');

export const withAttester = (config) =>
  (config.attesters = { [lab.name]: { public_key: lab.publicKey, attests: ['lane', 'airlock'] } });

export const now = () => Math.floor(Date.now() / 1000);

const sorted = (_key, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Does not use the gateway's encoder, so that no test checks the encoder against itself. */
function signatureOf(actor: Actor, fields) {
  const members = Object.entries(JSON.parse(JSON.stringify(fields, sorted)));
  const bytes = members.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join('\x1f');
  return `ed25519:${actor.sign(bytes).toString('hex')}`;
}

const dated = (kind, fields) => ({ kind, nonce: randomUUID(), issued_at: now(), expires_at: now() + 3600, ...fields });

export function relation(from: Actor, signers: Actor[], changes = {}) {
  const fields = dated('org.ainternet.redstone.relation.v1', {
    from: from.name,
    to: worker.name,
    intents: ['ipoll_push'],
    signers: Object.fromEntries(signers.map(({ name, rawKey }) => [name, rawKey.toString('hex')])),
    ...changes,
  });
  return { ...fields, signatures: Object.fromEntries(signers.map((by) => [by.name, signatureOf(by, fields)])) };
}

function attestation(kind, subject: Actor, issuer: Actor, changes) {
  const fields = dated(kind, { subject: subject.name, issuer: issuer.name, ...changes });
  return { ...fields, sig: signatureOf(issuer, fields) };
}

export const lane = (subject: Actor, changes = {}, issuer = lab) =>
  attestation('cortexgate.lane.v1', subject, issuer, { lane: 3, ...changes });

export const identityDocument = (subject: Actor, changes = {}, issuer = lab) =>
  attestation('cortexgate.identity.v1', subject, issuer, { public_key: subject.publicKey, ...changes });

export function airlock(subject: Actor, body: string, changes = {}, issuer = lab) {
  const body_sha256 = createHash('sha256').update(body).digest('hex');
  const fields = { audience: worker.name, body_sha256, verdict: 'pass', ...changes };
  return attestation('cortexgate.airlock.v1', subject, issuer, fields);
}

export function succession(old: Actor, next: Actor, [first, second] = [old, next]) {
  const fields = dated('cortexgate.succession.v1', {
    subject: old.name,
    old_key: old.publicKey,
    new_key: next.publicKey,
  });
  return { ...fields, signatures: { old: signatureOf(first, fields), new: signatureOf(second, fields) } };
}

export const submit = (rig: Rig, document, by = planner) => rig.bound(by, 'POST', '/api/cortex/evidence', document);

/** Submits a document that must be accepted, and returns its id. */
export async function accepted(rig: Rig, document, by = planner) {
  const response = await submit(rig, document, by);
  if (response.status !== 201) throw new Error(response.text);
  return response.json.id;
}

/** The decision on a response, and its posture, as in `admit #14058`. */
export const outcome = ({ headers }) => `${headers['cortex-decision']} ${headers['cortex-posture']}`;
