import { isIP } from 'node:net';
import type { RegistrationResponseJSON } from '@simplewebauthn/server';
import { z } from 'zod';
import { origin } from '../../../config/site-schema.js';
import type { Name } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { badRequest, Refusal } from '../../../core/refusal.js';
import { type Passkey, passkeyId, PASSKEYS } from '../../../evidence/passkeys.js';
import { SIGN_INS } from '../../../evidence/sign-ins.js';
import { ok } from '../../endpoint.js';
import { isOperator } from '../roles.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import type { SignInParts } from './sign-in.js';

const MAX_PER_PERSON = 16;

export interface PasskeyView {
  id: string;
  name: Name;
  label: string;
  origin: string;
  created_at: string;
  used_at?: string;
}

function viewPasskey({ id, person, label, origin, createdAt, usedAt }: Passkey): PasskeyView {
  const used = usedAt === undefined ? undefined : isoTime(usedAt);
  return { id, name: person.name, label, origin, created_at: isoTime(createdAt), used_at: used };
}

const optionsSchema = z.strictObject({ origin });
const registrationSchema = z.strictObject({
  origin,
  label: z.string().trim().min(1).max(80),
  // The library checks its fields.
  credential: z.looseObject({}),
});

export const PASSKEY_ENDPOINTS: AdminEndpoint<SignInParts>[] = [
  {
    methods: ['POST'],
    path: '/admin/console/passkeys/options',
    ownersToo: true,
    async handle(request, { store, webAuthn }) {
      const [given, { name }] = [request.body(optionsSchema).origin, request.actor];
      if (isIP(new URL(given).hostname.replace(/^\[|\]$/g, '')))
        throw badRequest(
          'Browsers make no passkey for an IP address. Open the console by a host name, or as localhost.',
        );
      const existing = await store.list(PASSKEYS.collection, { subject: name });
      return ok(await webAuthn.registrationOptions(request.snapshot.config.name, name, given, existing));
    },
  },
  {
    methods: ['POST'],
    path: '/admin/console/passkeys',
    ownersToo: true,
    async handle(request, { committer, webAuthn }) {
      const [{ credential: response, ...given }, person] = [request.body(registrationSchema), request.actor];
      const credential = await webAuthn.verifyRegistration(
        person.name,
        given.origin,
        response as unknown as RegistrationResponseJSON,
      );
      const passkey = {
        id: passkeyId(credential.credentialId),
        person,
        ...given,
        ...credential,
        createdAt: Date.now(),
      };
      await committer.change(async ({ transaction, addReceipt }) => {
        if (await transaction.get(PASSKEYS.collection, passkey.id))
          throw new Refusal('conflict', 'This passkey has been added already.');
        if ((await transaction.count(PASSKEYS.collection, person.name)) >= MAX_PER_PERSON)
          throw new Refusal('conflict', `You have ${MAX_PER_PERSON} passkeys already. Remove one first.`);
        await transaction.put(PASSKEYS.collection, passkey);
        addReceipt({
          event: 'evidence',
          step: 'passkey_added',
          actor: person.name,
          detail: { id: passkey.id, ...given },
        });
      });
      return ok(viewPasskey(passkey), 201);
    },
  },
  {
    methods: ['GET'],
    path: '/admin/console/passkeys',
    ownersToo: true,
    async handle(request, { store }) {
      const subject = isOperator(request) ? undefined : request.actor.name;
      const all = await store.list(PASSKEYS.collection, { subject });
      return ok({ passkeys: all.sort((one, other) => one.createdAt - other.createdAt).map(viewPasskey) });
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/console/passkeys/{id}',
    ownersToo: true,
    async handle(request, { committer }) {
      const [id, by] = [request.parameter('id'), request.actor.name];
      await committer.change(async ({ transaction, addReceipt }) => {
        const passkey = await transaction.get(PASSKEYS.collection, id);
        if (!passkey || !(isOperator(request) || passkey.person.name === by))
          throw new Refusal('not_found', 'You have no such passkey.');
        const actor = passkey.person.name;
        await transaction.remove(PASSKEYS.collection, passkey);
        addReceipt({ event: 'evidence', step: 'passkey_removed', actor, by, detail: { id } });
        for (const signIn of await transaction.list(SIGN_INS.collection, { subject: actor })) {
          if (signIn.passkey !== id) continue;
          await transaction.remove(SIGN_INS.collection, signIn);
          addReceipt({ event: 'evidence', step: 'console_signed_out', actor, by, detail: { id: signIn.id } });
        }
      });
      return ok({ id, status: 'removed' });
    },
  },
];
