import {
  browserSupportsWebAuthn,
  type PublicKeyCredentialCreationOptionsJSON,
  startAuthentication,
  startRegistration,
} from '@simplewebauthn/browser';
import type { PasskeyView } from '../../src/servers/admin/endpoints/passkeys.js';
import { fetchJson, withQuery } from './client.js';
import type { Connection } from './connection.js';
import { newSession, type Session } from './session.js';
import { recall, remember } from './storage.js';

const PROMPT_MILLISECONDS = 120_000;

/** Says why passkeys cannot be used here, if they cannot. */
export function whyNoPasskeys(): string | undefined {
  if (/^[\d.]+$|^\[/.test(location.hostname))
    return 'Browsers make no passkey for an IP address. Open the console by a host name, or as localhost.';
  return browserSupportsWebAuthn() ? undefined : 'This browser offers no passkeys at this address. They need HTTPS.';
}

export const hasUsedPasskey = (): boolean => recall('passkey') !== undefined;

function explain(error: unknown): never {
  const messages: Partial<Record<string, string>> = {
    NotAllowedError: 'The prompt was closed or timed out, or this device has no suitable passkey.',
    InvalidStateError: 'This device already has a passkey of yours for this gateway.',
  };
  const message = error instanceof Error ? messages[error.name] : undefined;
  throw message ? new Error(message) : error;
}

export async function signInWithPasskey(): Promise<Session> {
  const answerChallenge = async (key: string): Promise<object> => {
    const { challenge } = await fetchJson<{ challenge: string }>(withQuery('/console/challenge', { key }));
    const optionsJSON = { challenge, userVerification: 'required', timeout: PROMPT_MILLISECONDS } as const;
    return { credential: await startAuthentication({ optionsJSON }).catch(explain) };
  };
  const ifRefused =
    'This passkey was removed, was added at another address, or has ended with your key. Sign in with a link, and add a new one.';
  const session = await newSession('console:passkey', answerChallenge, ifRefused);
  remember('passkey', 'used');
  return session;
}

export async function addPasskey(connection: Connection, label: string): Promise<PasskeyView> {
  const { origin } = location;
  const optionsJSON = await connection.call<PublicKeyCredentialCreationOptionsJSON>(
    'POST',
    '/console/passkeys/options',
    { origin },
  );
  const credential = await startRegistration({ optionsJSON }).catch(explain);
  const passkey = await connection.call<PasskeyView>('POST', '/console/passkeys', { origin, label, credential });
  remember('passkey', 'used');
  return passkey;
}
