import { write } from 'node:fs';

/** Lines wait in memory for a slow reader or a full disk, up to this much, and are then dropped. */
const MOST_WAITING_BYTES = 4 * 2 ** 20;
const RETRY_MILLISECONDS = { reader: 20, other: 500 };

/**
 * Where log lines go. Nothing that befalls the output can stop the gateway or hold up its exit. pino's own destination
 * throws on a full disk, and at exit retries for ever.
 */
export class LogOutput {
  private waiting = '';
  private waitingBytes = 0;
  private writing = false;
  private readerLeft = false;

  constructor(private readonly descriptor: number) {}

  write(line: string): void {
    const bytes = Buffer.byteLength(line);
    if (this.readerLeft || this.waitingBytes + bytes > MOST_WAITING_BYTES) return;
    this.waiting += line;
    this.waitingBytes += bytes;
    if (!this.writing) this.writeWaiting();
  }

  private writeWaiting(): void {
    const bytes = Buffer.from(this.waiting);
    this.waiting = '';
    this.writing = bytes.length > 0;
    if (this.writing) this.send(bytes);
  }

  private send(bytes: Buffer): void {
    write(this.descriptor, bytes, (error, written) => {
      if (!error) {
        this.waitingBytes -= written;
        if (written < bytes.length) this.send(bytes.subarray(written));
        else this.writeWaiting();
      } else if (error.code === 'EPIPE') {
        this.readerLeft = true;
      } else {
        const retry = (): void => {
          this.send(bytes);
        };
        // A slow reader is worth waiting for at the end. A broken output is not.
        if (error.code === 'EAGAIN') setTimeout(retry, RETRY_MILLISECONDS.reader);
        else setTimeout(retry, RETRY_MILLISECONDS.other).unref();
      }
    });
  }
}
