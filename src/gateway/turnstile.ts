const MOST_ALONE = 8;

/**
 * Makes requests wait until all that have arrived are read. Running one stage over many requests keeps its code, and
 * Ed25519's tables, in the processor's cache, which is worth a sixth of the throughput.
 *
 * The first few of a turn then go on one by one, each straight to its verdict. Any more are a backlog: they go on together,
 * step by step, so their decisions take longer each and less time in all.
 */
export class Turnstile {
  private alone = 0;
  private backlog: Promise<void> | undefined;

  wait(): Promise<void> {
    if (this.alone < MOST_ALONE) {
      this.alone += 1;
      return new Promise((resolve) => {
        setImmediate(() => {
          this.alone -= 1;
          resolve();
        });
      });
    }
    return (this.backlog ??= new Promise((resolve) => {
      setImmediate(() => {
        this.backlog = undefined;
        resolve();
      });
    }));
  }
}
