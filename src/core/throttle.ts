/** Returns a function that is true at most `perSecond` times a second. Use it to cap work that any caller can trigger. */
export function throttle(perSecond: number): () => boolean {
  let second = 0;
  let calls = 0;
  return () => {
    const now = Math.floor(performance.now() / 1000);
    calls = now === second ? calls + 1 : 1;
    second = now;
    return calls <= perSecond;
  };
}
