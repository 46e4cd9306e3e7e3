/** Background work that never overlaps itself. Requesting it during a run schedules one more run. */
export class BackgroundTask {
  private running: Promise<void> | undefined;
  private requested = false;
  private stopped = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Long-running work should check this between its steps. */
  get isStopped(): boolean {
    return this.stopped;
  }

  request(): void {
    this.requested = true;
    if (!this.stopped) this.running ??= this.run();
  }

  /** Runs the work now, and then at an interval. */
  repeat(milliseconds: number): void {
    this.timer = setInterval(() => {
      this.request();
    }, milliseconds).unref();
    this.request();
  }

  /** Resolves once all runs requested so far have finished. */
  async idle(): Promise<void> {
    await this.running;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await this.idle();
  }

  private async run(): Promise<void> {
    // Yielding first lets `request` store this promise before the work can call `request` again.
    await Promise.resolve();
    while (this.requested && !this.stopped) {
      this.requested = false;
      await this.work().catch(this.onError);
    }
    this.running = undefined;
  }
}
