/** An asynchronous lock, granted in the order of the calls. */
export class Mutex {
  private last: Promise<void> = Promise.resolve();

  /** Resolves with the function that releases the lock, which the caller must call. */
  acquire(): Promise<() => void> {
    const previous = this.last;
    return new Promise((acquired) => {
      this.last = new Promise((release) => {
        void previous.then(() => {
          acquired(release);
        });
      });
    });
  }

  async run<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.acquire();
    try {
      return await work();
    } finally {
      release();
    }
  }
}
