/** Small things that the page remembers. A browser may refuse storage, and then nothing is remembered. */
export function recall(key: string, scope: 'localStorage' | 'sessionStorage' = 'localStorage'): string | undefined {
  try {
    return window[scope].getItem(`cortexgate ${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: string, scope: 'localStorage' | 'sessionStorage' = 'localStorage'): void {
  try {
    window[scope].setItem(`cortexgate ${key}`, value);
  } catch {
    // See `recall`.
  }
}
