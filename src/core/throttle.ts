/** Says yes at most so many times a second. For work that a caller can cause at will. */
export function throttle(perSecond: number): () => boolean {
  let second = 0;
  let asked = 0;
  return () => {
    const now = Math.floor(performance.now() / 1000);
    asked = now === second ? asked + 1 : 1;
    second = now;
    return asked <= perSecond;
  };
}
