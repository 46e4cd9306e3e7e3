import { randomBytes } from 'node:crypto';
import type { AuthenticationResponseJSON } from '@simplewebauthn/server';
import { z } from 'zod';
import { directoryLookup } from '../../../admission/signatures.js';
import type { ReceivedRequest } from '../../../admission/request.js';
import * as value from '../../../config/values.js';
import { sha256Hex } from '../../../core/hash.js';
import { newId } from '../../../core/ids.js';
import type { Name } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { Refusal } from '../../../core/refusal.js';
import { type Passkey, passkeyId, PASSKEYS } from '../../../evidence/passkeys.js';
import { maySignIn, SIGN_INS, type SignIn } from '../../../evidence/sign-ins.js';
import type { WebAuthn } from '../../../evidence/webauthn.js';
import { EndpointRequest, ok } from '../../endpoint.js';
import type { PublicKey, Signer } from '../../../proof/keys.js';
import type { KeyLookup } from '../../../proof/prove.js';
import type { Transaction } from '../../../store/commit.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { isOperator } from '../roles.js';
import type { Committer } from '../../../receipts/committer.js';
import type { Directory } from '../../../evidence/directory.js';
import type { RecordReader } from '../../../store/records.js';

export interface SignInParts {
  committer: Committer;
  directory: Directory;
  store: RecordReader;
  webAuthn: WebAuthn;
}

const LIFETIME_MILLISECONDS = { link: 5 * 60_000, session: 8 * 3_600_000 };
const MAX_PER_PERSON = 16;

/** An actor's name has no colon, so a session's key id cannot be mistaken for a name. */
const KEY_ID_PREFIX = 'console:';
/** The key ids under which a browser signs its request for a session. */
const WITH_LINK = `${KEY_ID_PREFIX}link`;
const WITH_PASSKEY = `${KEY_ID_PREFIX}passkey`;

const linkSchema = z.strictObject({ token: z.string().max(128), public_key: value.publicKey });
const passkeySchema = z.strictObject({ credential: z.looseObject({ id: z.string() }), public_key: value.publicKey });

export interface SessionView {
  id: string;
  /** The key id that the browser puts in its signatures. */
  key_id: string;
  name: Name;
  /** The id of the passkey that it was made with. */
  passkey?: string;
  created_at: string;
  expires_at: string;
}

function viewSession({ id, person, passkey, createdAt, expiresAt }: SignIn): SessionView {
  return {
    id,
    key_id: KEY_ID_PREFIX + id,
    name: person.name,
    passkey,
    created_at: isoTime(createdAt),
    expires_at: isoTime(expiresAt),
  };
}

async function liveSignIn(reader: RecordReader, id: string): Promise<SignIn | undefined> {
  const signIn = await reader.get(SIGN_INS.collection, id);
  return signIn && Date.now() < signIn.expiresAt ? signIn : undefined;
}

async function addSignIn(transaction: Transaction, signIn: SignIn): Promise<void> {
  const own = await transaction.list(SIGN_INS.collection, { subject: signIn.person.name });
  const oldest = own.sort((one, other) => other.expiresAt - one.expiresAt).slice(MAX_PER_PERSON - 1);
  for (const surplus of oldest) await transaction.remove(SIGN_INS.collection, surplus);
  await transaction.put(SIGN_INS.collection, signIn);
}

/** What a browser has shown to get a session for its key. */
interface Entitlement {
  person: Signer;
  browserKey: PublicKey;
  passkey?: string;
  /** Throws if another request has used the same link or challenge. */
  spend(transaction: Transaction): Promise<void>;
}

async function entitlementByLink(request: EndpointRequest, { store }: SignInParts): Promise<Entitlement | undefined> {
  const { token, public_key: browserKey } = request.body(linkSchema);
  const link = await liveSignIn(store, sha256Hex(token));
  if (!link) return undefined;
  const spend = async (transaction: Transaction): Promise<void> => {
    if (!(await liveSignIn(transaction, link.id)))
      throw new Refusal('denied', 'This link has been used. Make another with cortexgate console.');
    await transaction.remove(SIGN_INS.collection, link);
  };
  return { person: link.person, browserKey, spend };
}

async function entitlementByPasskey(request: EndpointRequest, parts: SignInParts): Promise<Entitlement | undefined> {
  const { credential, public_key: browserKey } = request.body(passkeySchema);
  const read = (reader: RecordReader): Promise<Passkey | undefined> =>
    reader.get(PASSKEYS.collection, passkeyId(credential.id));
  const passkey = await read(parts.store);
  // The library checks its fields.
  const response = credential as unknown as AuthenticationResponseJSON;
  const { console_url: consoleUrl } = request.snapshot.config;
  const use = passkey && (await parts.webAuthn.verifySignIn(passkey, browserKey, response, consoleUrl));
  if (!use) return undefined;
  const spend = async (transaction: Transaction): Promise<void> => {
    if ((await read(transaction))?.lastChallengeAt !== passkey.lastChallengeAt)
      throw new Refusal('denied', 'This passkey has just been used or removed. Try again.');
    await transaction.put(PASSKEYS.collection, { ...passkey, ...use, usedAt: Date.now() });
  };
  return { person: passkey.person, browserKey, passkey: passkey.id, spend };
}

const ENTITLEMENTS = new Map([
  [WITH_LINK, entitlementByLink],
  [WITH_PASSKEY, entitlementByPasskey],
]);

const START_SESSION: AdminEndpoint<SignInParts> = {
  methods: ['POST'],
  path: '/admin/console/sessions',
  ownersToo: true,
  startsSession: true,
  async handle(request, parts) {
    const entitlementOf = ENTITLEMENTS.get(request.keyId ?? '');
    if (!entitlementOf)
      throw new Refusal(
        'denied',
        `Sign this with the browser's key, under the key id ${WITH_LINK} or ${WITH_PASSKEY}.`,
      );
    const entitlement = await entitlementOf(request, parts);
    if (!entitlement) throw new Refusal('denied', 'Another browser has just used this link or passkey. Try again.');
    const [{ browserKey, passkey }, person, now] = [entitlement, request.actor, Date.now()];
    const expiresAt = now + LIFETIME_MILLISECONDS.session;
    const session: SignIn = { id: newId('s'), person, browserKey, passkey, createdAt: now, expiresAt };
    await parts.committer.change(async ({ transaction, addReceipt }) => {
      await entitlement.spend(transaction);
      await addSignIn(transaction, session);
      const detail = { id: session.id, public_key: browserKey, passkey };
      addReceipt({ event: 'evidence', step: 'console_signed_in', actor: person.name, detail });
    });
    return ok(viewSession(session), 201);
  },
};

/** A browser's key counts as the key of the person who signed in, while that person's own key and role are valid. */
export function adminLookup(
  parts: SignInParts,
  received: ReceivedRequest,
  endpoint: AdminEndpoint | undefined,
): KeyLookup {
  const [{ store, directory }, { snapshot }] = [parts, received];
  return async (keyId) => {
    if (!keyId.startsWith(KEY_ID_PREFIX)) return directoryLookup(directory, snapshot)(keyId);
    const entitlementOf = endpoint?.startsSession ? ENTITLEMENTS.get(keyId) : undefined;
    const found = await (entitlementOf
      ? entitlementOf(new EndpointRequest(received), parts)
      : liveSignIn(store, keyId.slice(KEY_ID_PREFIX.length)));
    return found?.browserKey && (await maySignIn(found.person, { snapshot, directory }))
      ? { signer: found.person, key: found.browserKey }
      : undefined;
  };
}

export const SIGN_IN_ENDPOINTS: AdminEndpoint<SignInParts>[] = [
  {
    methods: ['POST'],
    path: '/admin/console/links',
    ownersToo: true,
    async handle({ actor, keyId, snapshot }, { committer }) {
      if (keyId?.startsWith(KEY_ID_PREFIX))
        throw new Refusal('denied', 'A sign-in cannot renew itself. Run cortexgate console again.');
      const token = randomBytes(32).toString('base64url');
      const now = Date.now();
      const link: SignIn = {
        id: sha256Hex(token),
        person: actor,
        createdAt: now,
        expiresAt: now + LIFETIME_MILLISECONDS.link,
      };
      await committer.change(({ transaction }) => addSignIn(transaction, link));
      // In the fragment, the token reaches no server log and no Referer header.
      const [path, origin] = [`/console#token=${token}`, snapshot.config.console_url];
      return ok({ path, url: origin && origin + path, expires_at: isoTime(link.expiresAt) }, 201);
    },
  },
  START_SESSION,
  {
    methods: ['GET'],
    path: '/admin/console/sessions',
    ownersToo: true,
    async handle(request, { store }) {
      const all = await store.list(SIGN_INS.collection, {
        subject: isOperator(request) ? undefined : request.actor.name,
      });
      return ok({
        sessions: all.filter(({ browserKey, expiresAt }) => browserKey && Date.now() < expiresAt).map(viewSession),
      });
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/console/sessions/{id}',
    ownersToo: true,
    async handle(request, { store, committer }) {
      const session = await liveSignIn(store, request.parameter('id'));
      if (!session || !(isOperator(request) || session.person.name === request.actor.name))
        throw new Refusal('not_found', 'You have no such sign-in.');
      await committer.change(async ({ transaction, addReceipt }) => {
        await transaction.remove(SIGN_INS.collection, session);
        const [actor, by] = [session.person.name, request.actor.name];
        addReceipt({ event: 'evidence', step: 'console_signed_out', actor, by, detail: { id: session.id } });
      });
      return ok({ id: session.id, status: 'ended' });
    },
  },
];
