import type { SessionView } from '../../src/servers/admin/endpoints/sign-in.js';
import { ApiError, base64, type BrowserKey, callAdmin } from './client.js';

/** A sign-in. Its key is non-extractable: this origin can store it and sign with it, but not read it. */
export interface Session extends BrowserKey, Pick<SessionView, 'id' | 'name' | 'passkey'> {
  expiresAt: string;
}

const STORE = 'session';
const CURRENT = 'current';
const STORAGE_MILLISECONDS = 3000;

/** Tells this browser's other tabs of a new session, or with `null` of a sign-out. */
export const otherTabs = new BroadcastChannel('cortexgate');

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    // A browser may leave a request unanswered for ever, as when another tab blocks the database.
    setTimeout(reject, STORAGE_MILLISECONDS, new Error('IndexedDB does not answer.'));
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

/** The key is deleted first, so that the session is unusable even if the gateway cannot be told. */
export async function signOut(session: Session): Promise<void> {
  otherTabs.postMessage(null);
  await inStore((store) => store.delete(CURRENT));
  void endAtGateway(session);
}

function endAtGateway(session: Session): Promise<unknown> {
  return callAdmin(session, 'DELETE', `/console/sessions/${session.id}`).catch(() => undefined);
}

/** Makes a key, and has it tied to the person that `entitle` proves. A browser has one session, so an earlier one ends. */
export async function newSession(
  keyId: string,
  entitle: (publicKey: string) => object | Promise<object>,
  ifRefused: string,
): Promise<Session> {
  const pair = await newKeyPair();
  const [{ privateKey }, publicKey] = [pair, `ed25519:${base64(await crypto.subtle.exportKey('raw', pair.publicKey))}`];
  const body = { ...(await entitle(publicKey)), public_key: publicKey };
  const view = await callAdmin<SessionView>({ keyId, privateKey }, 'POST', '/console/sessions', body).catch(
    (error: unknown) => {
      throw isUnknownKey(error) ? new ApiError('bad_proof', ifRefused) : error;
    },
  );
  const { id, name, passkey } = view;
  const session = { id, name, passkey, keyId: view.key_id, expiresAt: view.expires_at, privateKey };
  const earlier = await storedSession();
  await inStore((store) => store.put(session, CURRENT));
  otherTabs.postMessage(session);
  if (earlier) void endAtGateway(earlier);
  return session;
}

export function redeemLink(token: string): Promise<Session> {
  return newSession('console:link', () => ({ token }), 'This link has been used, or has expired.');
}

/** Whether the gateway refused a link or a session because it is no longer valid. */
export function isUnknownKey(error: unknown): boolean {
  return error instanceof ApiError && error.code === 'bad_proof';
}
