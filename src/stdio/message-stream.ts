import { PassThrough, type Readable, Writable } from 'node:stream';
import { type JSONRPCMessage, STDIO_DEFAULT_MAX_BUFFER_SIZE } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { isJson } from '../core/text.js';
import { protectNumbers, restoreNumbers } from './exact-numbers.js';

export const MAX_MESSAGE_BYTES = STDIO_DEFAULT_MAX_BUFFER_SIZE;
const NEWLINE = 0x0a;

export interface StreamEvents {
  message(message: JSONRPCMessage, size: number): void;
  /** A line that is not a JSON-RPC message. */
  text(line: string): void;
  /** A line is over `MAX_MESSAGE_BYTES`. Nothing more is read. */
  overflow(): void;
}

/**
 * The SDK's stdio transport over any pair of streams. By itself it skips what is not JSON in silence, at the cost of an
 * exception for each line, so lines are sorted before it gets them.
 */
export class MessageStream {
  private readonly lines = new PassThrough();
  private readonly transport: StdioServerTransport;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private current = '';
  private closed = false;

  constructor(
    input: Readable,
    output: Writable,
    private readonly events: StreamEvents,
  ) {
    const restoring = new Writable({
      decodeStrings: false,
      highWaterMark: Number.MAX_SAFE_INTEGER,
      write(line: string, _encoding, done) {
        output.write(restoreNumbers(line));
        done();
      },
    });
    this.transport = new StdioServerTransport(this.lines, restoring, { maxBufferSize: Infinity });
    this.transport.onmessage = (message) => {
      events.message(message, this.current.length);
    };
    this.transport.onerror = () => {
      events.text(this.current);
    };
    void this.transport.start();
    input.on('data', this.read.bind(this)).on('end', this.endLine.bind(this));
  }

  /** Does not wait for the output to drain. */
  send(message: JSONRPCMessage): void {
    this.transport.send(message).catch(() => undefined);
  }

  /** Discards all further input. */
  stopReading(): void {
    this.closed = true;
    this.partial = [];
  }

  private read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length && !this.closed;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline + 1;
      this.partial.push(chunk.subarray(start, end));
      this.partialBytes += end - start;
      start = end;
      if (this.partialBytes > MAX_MESSAGE_BYTES) {
        this.stopReading();
        this.events.overflow();
      } else if (newline >= 0) this.endLine();
    }
  }

  private endLine(): void {
    // Trimming also removes a byte order mark.
    const line = Buffer.concat(this.partial).toString().trim();
    this.partial = [];
    this.partialBytes = 0;
    this.current = line;
    // Emitted and not written, so that the transport has handled this line before `current` changes.
    if (line.startsWith('{') && isJson(line)) this.lines.emit('data', Buffer.from(`${protectNumbers(line)}\n`));
    else if (!this.closed) this.events.text(line);
  }
}
