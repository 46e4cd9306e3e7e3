/**
 * Makes those who arrive in one turn of the event loop go on together, after it. Running one stage over many requests
 * keeps its code, and Ed25519's tables, in the processor's cache, which is worth a sixth of the throughput.
 */
export class Turnstile {
  private opening: Promise<void> | undefined;

  wait(): Promise<void> {
    return (this.opening ??= new Promise((resolve) => {
      setImmediate(() => {
        this.opening = undefined;
        resolve();
      });
    }));
  }
}
