const BYTES_PER_LINE = 4096;
const BURST_LINES = 20_000;
const LINES_PER_SECOND = 1000;
const LINES_PER_REQUEST = 100;

/**
 * A token bucket for what a server writes besides its answers, since reading it takes the event loop from every other
 * caller. A long line counts as several.
 */
export class OutputAllowance {
  private lines = BURST_LINES;
  private answersOwed = 0;
  private refilledAt = performance.now();

  get isExceeded(): boolean {
    return this.lines < 0;
  }

  /** A busy server may log more. */
  noteRequest(): void {
    this.answersOwed += 1;
    this.refill(LINES_PER_REQUEST);
  }

  /** Returns false if the server has written too much. */
  take(size: number, isAnswer = false): boolean {
    if (isAnswer && this.answersOwed > 0) {
      this.answersOwed -= 1;
      return true;
    }
    const now = performance.now();
    this.refill(((now - this.refilledAt) / 1000) * LINES_PER_SECOND);
    this.refilledAt = now;
    this.lines -= 1 + size / BYTES_PER_LINE;
    return !this.isExceeded;
  }

  private refill(lines: number): void {
    this.lines = Math.min(BURST_LINES, this.lines + lines);
  }
}
