const REQUESTS_A_TURN = 8;

/**
 * Node accepts one connection for each turn of its event loop, and a turn serves every connection that has a request.
 * Busy callers would so keep a newcomer in the backlog for many long turns. While connections arrive, this keeps turns short.
 */
export class AcceptPacer {
  private allowance = Infinity;
  private acceptedThisTurn = false;
  private readonly waiting: (() => void)[] = [];

  noteAccepted(): void {
    this.acceptedThisTurn = true;
    if (this.allowance !== Infinity) return;
    this.allowance = REQUESTS_A_TURN;
    setImmediate(this.endTurn);
  }

  /** What a request must wait for, if anything. Requests go on in the order in which they came. */
  turn(): Promise<void> | undefined {
    if (this.allowance === 0) return new Promise((resolve) => this.waiting.push(resolve));
    this.allowance -= 1;
    return undefined;
  }

  private readonly endTurn = (): void => {
    const allowance = this.acceptedThisTurn ? REQUESTS_A_TURN : Infinity;
    if (this.acceptedThisTurn) setImmediate(this.endTurn);
    this.acceptedThisTurn = false;
    const next = this.waiting.splice(0, allowance);
    this.allowance = allowance - next.length;
    for (const resume of next) resume();
  };
}
