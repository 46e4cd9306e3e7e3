/** Background work that never overlaps itself. Asking for it while it runs makes it run once more afterwards. */
export class BackgroundTask {
  private running: Promise<void> | undefined;
  private wanted = false;
  private stopped = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Long work should look at this between its steps. */
  get isStopped(): boolean {
    return this.stopped;
  }

  request(): void {
    this.wanted = true;
    if (!this.stopped) this.running ??= this.run();
  }

  /** Runs it now, and then at an interval. */
  repeat(milliseconds: number): void {
    this.timer = setInterval(() => {
      this.request();
    }, milliseconds).unref();
    this.request();
  }

  /** Resolves once all the work asked for so far is done. */
  async idle(): Promise<void> {
    await this.running;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await this.idle();
  }

  private async run(): Promise<void> {
    // Yielding first lets `request` store this promise before any of the work can ask again.
    await Promise.resolve();
    while (this.wanted && !this.stopped) {
      this.wanted = false;
      await this.work().catch(this.onError);
    }
    this.running = undefined;
  }
}
