import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { directoryLookup } from '../../../admission/signatures.js';
import type { ReceivedRequest } from '../../../admission/request.js';
import * as value from '../../../config/values.js';
import { sha256Hex } from '../../../core/hash.js';
import { newId } from '../../../core/ids.js';
import type { Name } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { Refusal } from '../../../core/refusal.js';
import { SIGN_INS, type SignIn } from '../../../evidence/sign-ins.js';
import { EndpointRequest, ok } from '../../endpoint.js';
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
}

const LIFETIME_MILLISECONDS = { link: 5 * 60_000, session: 8 * 3_600_000 };
const MAX_PER_PERSON = 16;

/** An actor's name has no colon, so a session's key id cannot be mistaken for a name. */
const KEY_ID_PREFIX = 'console:';
const REDEEMING = `${KEY_ID_PREFIX}link`;

const redeemSchema = z.strictObject({ token: z.string().max(128), public_key: value.publicKey });

export interface SessionView {
  id: string;
  /** The key id that the browser puts in its signatures. */
  key_id: string;
  name: Name;
  created_at: string;
  expires_at: string;
}

function viewSession({ id, person, createdAt, expiresAt }: SignIn): SessionView {
  return {
    id,
    key_id: KEY_ID_PREFIX + id,
    name: person.name,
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

const REDEEM_LINK: AdminEndpoint<SignInParts> = {
  methods: ['POST'],
  path: '/admin/console/sessions',
  ownersToo: true,
  async handle(request, { committer }) {
    if (request.keyId !== REDEEMING)
      throw new Refusal('denied', `Sign this with the browser's key, under the key id ${REDEEMING}.`);
    const { token, public_key: browserKey } = request.body(redeemSchema);
    const now = Date.now();
    const session: SignIn = {
      id: newId('s'),
      person: request.actor,
      browserKey,
      createdAt: now,
      expiresAt: now + LIFETIME_MILLISECONDS.session,
    };
    await committer.change(async ({ transaction, addReceipt }) => {
      const link = await liveSignIn(transaction, sha256Hex(token));
      if (!link) throw new Refusal('denied', 'This link has been used. Make another with cortexgate console.');
      await transaction.remove(SIGN_INS.collection, link);
      await addSignIn(transaction, session);
      const detail = { id: session.id, public_key: browserKey };
      addReceipt({ event: 'evidence', step: 'console_signed_in', actor: session.person.name, detail });
    });
    return ok(viewSession(session), 201);
  },
};

/** A browser's key counts as the key of the person who signed in, while that person's own key and role are valid. */
export function adminLookup(
  { store, directory }: SignInParts,
  received: ReceivedRequest,
  endpoint: AdminEndpoint | undefined,
): KeyLookup {
  return async (keyId) => {
    if (!keyId.startsWith(KEY_ID_PREFIX)) return directoryLookup(directory, received.snapshot)(keyId);
    const redeeming =
      keyId === REDEEMING && endpoint === REDEEM_LINK ? new EndpointRequest(received).body(redeemSchema) : undefined;
    const signIn = await liveSignIn(store, redeeming ? sha256Hex(redeeming.token) : keyId.slice(KEY_ID_PREFIX.length));
    const key = redeeming?.public_key ?? signIn?.browserKey;
    return signIn && key && (await SIGN_INS.isValid(signIn, { snapshot: received.snapshot, directory }))
      ? { signer: signIn.person, key }
      : undefined;
  };
}

export const SIGN_IN_ENDPOINTS: AdminEndpoint<SignInParts>[] = [
  {
    methods: ['POST'],
    path: '/admin/console/links',
    ownersToo: true,
    async handle({ actor, keyId }, { committer }) {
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
      return ok({ path: `/console#token=${token}`, expires_at: isoTime(link.expiresAt) }, 201);
    },
  },
  REDEEM_LINK,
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
