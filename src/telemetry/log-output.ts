import { write } from 'node:fs';

/** While the reader is slow or the disk is full, lines are buffered up to this size. Further lines are dropped. */
const MAX_BUFFERED_BYTES = 4 * 2 ** 20;
const RETRY_MILLISECONDS = { slowReader: 20, writeError: 500 };

/**
 * Writes log lines to a file descriptor. A failing output can neither crash the gateway nor block its exit, unlike
 * pino's own destination, which throws on a full disk and retries for ever at exit.
 */
export class LogOutput {
  private buffered = '';
  private bufferedBytes = 0;
  private writing = false;
  private pipeClosed = false;

  constructor(private readonly descriptor: number) {}

  write(line: string): void {
    const bytes = Buffer.byteLength(line);
    if (this.pipeClosed || this.bufferedBytes + bytes > MAX_BUFFERED_BYTES) return;
    this.buffered += line;
    this.bufferedBytes += bytes;
    if (!this.writing) this.writeBuffered();
  }

  private writeBuffered(): void {
    const bytes = Buffer.from(this.buffered);
    this.buffered = '';
    this.writing = bytes.length > 0;
    if (this.writing) this.send(bytes);
  }

  private send(bytes: Buffer): void {
    write(this.descriptor, bytes, (error, written) => {
      if (!error) {
        this.bufferedBytes -= written;
        if (written < bytes.length) this.send(bytes.subarray(written));
        else this.writeBuffered();
      } else if (error.code === 'EPIPE') {
        this.pipeClosed = true;
      } else {
        const retry = (): void => {
          this.send(bytes);
        };
        // Only a slow reader keeps the process alive: a broken output must not delay the exit.
        if (error.code === 'EAGAIN') setTimeout(retry, RETRY_MILLISECONDS.slowReader);
        else setTimeout(retry, RETRY_MILLISECONDS.writeError).unref();
      }
    });
  }
}
