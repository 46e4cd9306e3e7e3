import { useLayoutEffect, useRef } from 'preact/hooks';

/** These keys mean something else wherever the list does not have the focus. */
const ONLY_IN_LIST = ['ArrowDown', 'ArrowUp', 'Home', 'End', 'Enter', ' '];

/** Runs the handler of a key that is pressed anywhere but in a field or a dialog. */
export function useKeys(handlers: Partial<Record<string, () => void>>): void {
  const current = useRef(handlers);
  current.current = handlers;
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const { key, target } = event;
      if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
      if (document.querySelector('dialog[open]')) return;
      const isTyping = target.matches('select, input:not([type=checkbox])') && key !== 'Escape';
      if (isTyping || (ONLY_IN_LIST.includes(key) && !target.matches('.holds'))) return;
      const handler = current.current[key];
      if (handler) event.preventDefault();
      handler?.();
    };
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('keydown', onKeyDown);
    };
  }, []);
}
