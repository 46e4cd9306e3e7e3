/** A group of this size has had nearly all that there is to gain. */
const FULL_GROUP = 32;

/**
 * Makes those who arrive together go on together, after a turn of the event loop. Running one stage over many requests
 * keeps its code, and Ed25519's tables, in the processor's cache, which is worth a sixth of the throughput.
 */
export class TickBatcher {
  private opening: Promise<void> | undefined;
  private waiting = 0;
  private wasCrowded = false;

  /** After a group of several it stays shut for up to `mostTurns`, in which earlier groups finish and this one fills. It never sleeps. */
  constructor(private readonly mostTurns = 1) {}

  wait(): Promise<void> {
    this.waiting += 1;
    return (this.opening ??= new Promise((open) => {
      setImmediate(this.endTurn, open, this.wasCrowded ? this.mostTurns : 1);
    }));
  }

  private readonly endTurn = (open: () => void, turns: number): void => {
    if (turns > 1 && this.waiting < FULL_GROUP) {
      setImmediate(this.endTurn, open, turns - 1);
      return;
    }
    this.wasCrowded = this.waiting > 1;
    this.waiting = 0;
    this.opening = undefined;
    open();
  };
}
