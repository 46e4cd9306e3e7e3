import type { SessionView } from '../../src/servers/admin/endpoints/sign-in.js';
import { ApiError, base64, type BrowserKey, callAdmin } from './client.js';

/** A sign-in. Its key is non-extractable: this origin can store it and sign with it, but not read it. */
export interface Session extends BrowserKey, Pick<SessionView, 'id' | 'name'> {
  expiresAt: string;
}

const STORE = 'session';
const CURRENT = 'current';

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => {
      resolve(request.result);
    };
    request.onerror = () => {
      reject(request.error ?? new Error('IndexedDB failed.'));
    };
  });
}

/** Returns undefined if the browser refuses storage. A sign-in then lasts until the page is reloaded. */
async function inStore<T>(use: (store: IDBObjectStore) => IDBRequest<T>): Promise<T | undefined> {
  let database: IDBDatabase | undefined;
  try {
    const opening = indexedDB.open('cortexgate');
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    database = await resultOf(opening);
    return await resultOf(use(database.transaction(STORE, 'readwrite').objectStore(STORE)));
  } catch {
    return undefined;
  } finally {
    database?.close();
  }
}

export function storedSession(): Promise<Session | undefined> {
  return inStore((store) => store.get(CURRENT) as IDBRequest<Session | undefined>);
}

/** Leaves alone a newer sign-in that another tab has stored. */
export async function forgetSession({ id }: Session): Promise<void> {
  if ((await storedSession())?.id === id) await inStore((store) => store.delete(CURRENT));
}

async function newKeyPair(): Promise<CryptoKeyPair> {
  if (!isSecureContext)
    throw new Error('Browsers sign only on HTTPS or on localhost. Forward the admin port, and open the link there.');
  try {
    return await crypto.subtle.generateKey('Ed25519', false, ['sign']);
  } catch {
    throw new Error('This browser cannot make an Ed25519 key. Use a current Chrome, Firefox or Safari.');
  }
}

export async function redeemLink(token: string): Promise<Session> {
  const { privateKey, publicKey } = await newKeyPair();
  const body = { token, public_key: `ed25519:${base64(await crypto.subtle.exportKey('raw', publicKey))}` };
  const view = await callAdmin<SessionView>(
    { keyId: 'console:link', privateKey },
    'POST',
    '/console/sessions',
    body,
  ).catch((error: unknown) => {
    throw isUnknownKey(error) ? new Error('This link has been used, or has expired.') : error;
  });
  const session = { id: view.id, name: view.name, keyId: view.key_id, expiresAt: view.expires_at, privateKey };
  await inStore((store) => store.put(session, CURRENT));
  return session;
}

/** Whether the gateway refused a link or a session because it is no longer valid. */
export function isUnknownKey(error: unknown): boolean {
  return error instanceof ApiError && error.code === 'bad_proof';
}
