import { useEffect } from 'preact/hooks';

/** Calls `callback` once `value` has stayed the same for `milliseconds`. */
export function useTimeout(value: unknown, milliseconds: number, callback: () => void): void {
  useEffect(() => {
    const timer = setTimeout(callback, milliseconds);
    return () => {
      clearTimeout(timer);
    };
  }, [value]);
}
