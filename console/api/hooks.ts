import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/core/input-error.js';
import type { InboxView } from '../../src/servers/admin/endpoints/inbox.js';
import type { MeView } from '../../src/servers/admin/endpoints/me.js';
import { isTransient } from './client.js';
import type { Connection } from './connection.js';

const RETRY_SECONDS = 3;

export interface SignedIn {
  connection: Connection;
  me: MeView;
  /** Absent until it has loaded. */
  inbox?: InboxView;
  /** Shows a confirmation message, which screen readers also announce. */
  announce: (message: string) => void;
}

export const SignedInContext = createContext<SignedIn | undefined>(undefined);

export function useSignedIn(): SignedIn {
  const signedIn = useContext(SignedInContext);
  if (!signedIn) throw new Error('A view was rendered without a sign-in.');
  return signedIn;
}

export interface Polled<T> {
  /**
   * The last successful response. It is kept through path changes and transient errors, so that no element loses focus,
   * and dropped once the gateway refuses it.
   */
  data?: T;
  error?: string;
  /** The error is transient, and the request will be sent again. */
  retrying?: boolean;
  /** Whether `data` is for the current path. */
  current: boolean;
}

/**
 * Fetches `path` now, after each change, and every `seconds` while the tab is visible. 0 turns polling off, but a request
 * that has failed is still tried again.
 */
export function usePollOf<T>(connection: Connection, path: string | undefined, seconds: number): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, 'current'> & { path?: string; failedPath?: string }>({});
  const interval = useRef(seconds);
  interval.current = seconds;

  useEffect(() => {
    if (path === undefined) return undefined;
    let timer: number | undefined;
    let latest = 0;
    let retrying = false;
    const isWanted = (): boolean => (retrying || interval.current > 0) && !document.hidden;
    const wait = (): void => {
      const pause = retrying ? RETRY_SECONDS : interval.current || 1;
      timer = window.setTimeout(() => {
        if (isWanted()) void load();
        else wait();
      }, 1000 * pause);
    };
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const attempt = ++latest;
      const outcome = await connection.call<T>('GET', path).then(
        (data) => ({ data, path, failedPath: undefined, retrying: false }),
        (error: unknown) => ({
          ...(!isTransient(error) && { data: undefined }),
          error: messageOf(error),
          failedPath: path,
          retrying: isTransient(error),
        }),
      );
      if (attempt !== latest) return;
      ({ retrying } = outcome);
      setState((before) => ({ ...before, ...outcome }));
      wait();
    };
    const refresh = (): void => void load();
    const resume = (): void => {
      if (isWanted()) refresh();
    };
    refresh();
    connection.changeListeners.add(refresh);
    document.addEventListener('visibilitychange', resume);
    addEventListener('online', resume);
    return () => {
      latest += 1;
      clearTimeout(timer);
      connection.changeListeners.delete(refresh);
      document.removeEventListener('visibilitychange', resume);
      removeEventListener('online', resume);
    };
  }, [connection, path]);

  const error = path !== undefined && state.failedPath === path ? state.error : undefined;
  const current = state.path === path;
  return { data: error && !current ? undefined : state.data, error, retrying: state.retrying, current };
}

export function usePoll<T>(path: string | undefined, seconds: number): Polled<T> {
  return usePollOf(useSignedIn().connection, path, seconds);
}

export type Change = [method: 'POST' | 'PUT' | 'DELETE', path: string, data?: object];

export interface Action<Result> {
  busy: boolean;
  error?: string;
  /** Sends a change unless one is under way, and announces the message of `onDone`. If that throws, it is the `error`. */
  send: (change: Change | (() => Promise<Result>), onDone: (result: Result) => string) => void;
}

export function useAction<Result>(): Action<Result> {
  const { connection, announce } = useSignedIn();
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const running = useRef(false);
  const send: Action<Result>['send'] = (change, onDone) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    (Array.isArray(change) ? connection.call<Result>(...change) : change())
      .then((result) => {
        announce(onDone(result));
        setState({ busy: false });
      })
      .catch((error: unknown) => {
        setState({ busy: false, error: messageOf(error) });
      })
      .finally(() => (running.current = false));
  };
  return { ...state, send };
}
