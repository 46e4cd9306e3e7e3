import { useLayoutEffect, useState } from 'preact/hooks';

/**
 * Where the person is, as the address's fragment has it: `#inbox?status=failed&hold=hold_1`. Views keep their filters,
 * page and open item there, so that Back, reload and a copied link all work. A fragment is never sent to a server.
 */
export interface Address {
  view: string;
  parameters: URLSearchParams;
}

/** An empty or undefined value leaves its parameter out. */
export type AddressChanges = Record<string, string | number | undefined>;

/** `push` makes a step that Back undoes. `replace` is for small moves, such as those of an arrow key. */
export type HistoryStep = 'push' | 'replace';

export function currentAddress(): Address {
  const [view = '', ...query] = location.hash.slice(1).split('?');
  return { view, parameters: new URLSearchParams(query.join('?')) };
}

/** The `href` of a view with these parameters. */
export function linkTo(view: string, parameters: AddressChanges = {}): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '');
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `#${view}?${query}` : `#${view}`;
}

/** Changes some parameters of the current view, and keeps the others. */
export function changeAddress(changes: AddressChanges, step: HistoryStep = 'push'): void {
  const { view, parameters } = currentAddress();
  const link = linkTo(view || 'inbox', { ...Object.fromEntries(parameters), ...changes });
  if (link === location.hash) return;
  history[step === 'push' ? 'pushState' : 'replaceState'](null, '', link);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** The current address. The component renders again when it changes. */
export function useAddress(): Address {
  const [, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = (): void => {
      setHash(location.hash);
    };
    addEventListener('hashchange', follow);
    return () => {
      removeEventListener('hashchange', follow);
    };
  }, []);
  return currentAddress();
}

/**
 * Like `useState`, for one parameter of the address. The fallback is left out of the address. With `allowed`, any
 * other value reads as the fallback. Setting it also clears the parameters in `resets`, by default the page.
 */
export function useParameter<Value extends string = string>(
  name: string,
  fallback: NoInfer<Value>,
  { allowed, resets = ['after'] }: { allowed?: readonly Value[]; resets?: readonly string[] } = {},
): [value: Value, set: (value: Value, step?: HistoryStep) => void] {
  const given = useAddress().parameters.get(name) as Value | null;
  const value = given !== null && (allowed?.includes(given) ?? true) ? given : fallback;
  const set = (next: Value, step?: HistoryStep): void => {
    const cleared = Object.fromEntries(resets.map((other) => [other, undefined]));
    changeAddress({ ...cleared, [name]: next === fallback ? undefined : next }, step);
  };
  return [value, set];
}
