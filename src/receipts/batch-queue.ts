import { setImmediate as nextTurn } from 'node:timers/promises';

const MAX_QUEUE_LENGTH = 20_000;

export interface Queued<Item, Result> {
  item: Item;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

/** Collects the items that arrive together, so that they can be written together. One batch is processed at a time. */
export class BatchQueue<Item, Result> {
  private readonly waiting: Queued<Item, Result>[] = [];
  private running: Promise<void> | undefined;

  /** `process` must remove at least one entry from the front, resolve or reject each that it removes, and never throw. */
  constructor(private readonly process: (waiting: Queued<Item, Result>[]) => Promise<void>) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.waiting.length >= MAX_QUEUE_LENGTH) throw new Error('too many commits are waiting');
      this.waiting.push({ item, resolve, reject });
      this.running ??= this.run();
    });
  }

  async idle(): Promise<void> {
    await this.running;
  }

  private async run(): Promise<void> {
    while (this.waiting.length > 0) {
      await nextTurn();
      await this.process(this.waiting);
    }
    this.running = undefined;
  }
}
