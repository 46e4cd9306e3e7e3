/** Larger batches gain almost nothing more. */
const FULL_BATCH = 32;

/**
 * Delays requests until a later event-loop turn, so that they are processed in batches. Running one stage over many
 * requests keeps its code and the Ed25519 tables in the CPU cache, which raises throughput.
 */
export class TickBatcher {
  private batch: Promise<void> | undefined;
  private size = 0;
  private lastSize = 0;

  /**
   * A batch waits one turn. Under load, when the previous batch had several requests, it waits up to `maxTurns` to fill.
   * No timer is involved, so the turns of an idle process add almost no delay.
   */
  constructor(private readonly maxTurns = 1) {}

  /** Joins the current batch. Callers resume in the order in which they joined. */
  wait(): Promise<void> {
    this.size += 1;
    return (this.batch ??= new Promise((release) => {
      setImmediate(this.endTurn, release, this.lastSize > 1 ? this.maxTurns : 1);
    }));
  }

  private readonly endTurn = (release: () => void, turnsLeft: number): void => {
    if (turnsLeft > 1 && this.size < FULL_BATCH) {
      setImmediate(this.endTurn, release, turnsLeft - 1);
      return;
    }
    this.lastSize = this.size;
    this.size = 0;
    this.batch = undefined;
    release();
  };
}
