import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/core/input-error.js';
import type { MeView } from '../../src/servers/admin/endpoints/me.js';
import type { Connection } from './connection.js';

export interface SignedIn {
  connection: Connection;
  me: MeView;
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
  /** The last successful response. It is kept through errors and path changes, so that no element loses focus. */
  data?: T;
  error?: string;
  /** Whether `data` is for the current path. */
  current: boolean;
}

/** Fetches `path` now, after each change, and every `seconds` while the tab is visible. 0 turns polling off. */
export function usePollOf<T>(connection: Connection, path: string | undefined, seconds: number): Polled<T> {
  const [state, setState] = useState<{ data?: T; error?: string; path?: string }>({});
  const interval = useRef(seconds);
  interval.current = seconds;

  useEffect(() => {
    if (path === undefined) return undefined;
    let timer: number | undefined;
    let latest = 0;
    const wait = (): void => {
      timer = window.setTimeout(
        () => {
          if (interval.current > 0 && !document.hidden) void load();
          else wait();
        },
        1000 * (interval.current || 1),
      );
    };
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const attempt = ++latest;
      const outcome = await connection.call<T>('GET', path).then(
        (data) => ({ data, path, error: undefined }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (attempt !== latest) return;
      setState((before) => ({ ...before, ...outcome }));
      wait();
    };
    const refresh = (): void => void load();
    const onVisibility = (): void => {
      if (interval.current > 0 && !document.hidden) refresh();
    };
    refresh();
    connection.changeListeners.add(refresh);
    document.addEventListener('visibilitychange', onVisibility);
    return () => {
      latest += 1;
      clearTimeout(timer);
      connection.changeListeners.delete(refresh);
      document.removeEventListener('visibilitychange', onVisibility);
    };
  }, [connection, path]);

  return { data: state.data, error: state.error, current: state.path === path };
}

export function usePoll<T>(path: string | undefined, seconds: number): Polled<T> {
  return usePollOf(useSignedIn().connection, path, seconds);
}

type Change = [method: 'POST' | 'PUT' | 'DELETE', path: string, data?: object];

export interface Action<Result> {
  busy: boolean;
  error?: string;
  /** Sends a change unless one is under way, and announces the message of `onDone`. If that throws, it is the `error`. */
  send: (change: Change, onDone: (result: Result) => string) => void;
}

export function useAction<Result>(): Action<Result> {
  const { connection, announce } = useSignedIn();
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const running = useRef(false);
  const send: Action<Result>['send'] = (change, onDone) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    connection
      .call<Result>(...change)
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
