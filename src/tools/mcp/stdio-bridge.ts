import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import {
  type FetchLike,
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
} from '@modelcontextprotocol/client';
import { InputError } from '../../core/input-error.js';
import { parseJson, quoted } from '../../core/text.js';
import { RPC_CODES, rpcResponse } from '../../protocols/json-rpc.js';
import { fetchWithExactNumbers } from '../../stdio/exact-numbers.js';
import { MAX_MESSAGE_BYTES, MessageStream } from '../../stdio/message-stream.js';
import { rpcErrorOf } from './http-failure.js';
import { ParameterHeaders } from './parameter-headers.js';
import { RemoteSession } from './remote-session.js';

/** How long requests may still take after the input has ended, as it does when a script pipes them in. */
const LAST_ANSWERS_MS = 10_000;
const CLOSE_MS = 1500;

export interface BridgeOptions {
  url: URL;
  fetch: FetchLike;
  input: Readable;
  output: Writable;
  warn(line: string): void;
}

const isStateless = ({ params }: JSONRPCRequest): boolean => params?._meta?.[PROTOCOL_VERSION_META_KEY] !== undefined;

/** A stdio MCP server that passes each message to an HTTP one. Every request gets an answer, if only an error. */
export class StdioBridge {
  private readonly client: MessageStream;
  private readonly remote: RemoteSession;
  private readonly parameterHeaders = new ParameterHeaders();
  private readonly requests = new Map<unknown, { request: JSONRPCRequest; cancel: AbortController }>();
  private readonly answers = new Set<Promise<void>>();
  private readonly overflow = new AbortController();
  /** HTTP requests may overtake each other, so a message waits for `initialize` and for earlier notifications. */
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: BridgeOptions) {
    this.client = new MessageStream(options.input, options.output, {
      message: this.fromClient.bind(this),
      text: this.refuse.bind(this),
      overflow: this.overflow.abort.bind(this.overflow),
    });
    this.remote = new RemoteSession(options.url, fetchWithExactNumbers(options.fetch), {
      message: this.client.send.bind(this.client),
      renewed: options.warn.bind(options, 'the session had ended, so a new one was opened'),
    });
  }

  /** Resolves when the input has ended or `stopped` resolves, and the session has been closed. */
  async run(stopped: Promise<unknown>): Promise<void> {
    const finish = (): Promise<unknown> =>
      Promise.race([Promise.all([this.turn, ...this.answers]), delay(LAST_ANSWERS_MS, undefined, { ref: false })]);
    const ended = once(this.options.input, 'end', { signal: this.overflow.signal }).then(finish, () => undefined);
    await Promise.race([ended, stopped]);
    this.options.input.destroy();
    await this.remote.close(delay(CLOSE_MS, undefined, { ref: false }));
    if (this.overflow.signal.aborted)
      throw new InputError(`the client wrote a line of over ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB`);
  }

  private refuse(line: string): void {
    if (line === '') return;
    const code = parseJson(line) === undefined ? RPC_CODES.parseError : RPC_CODES.invalidRequest;
    this.options.warn(`not a JSON-RPC message: ${quoted(line)}`);
    this.options.output.write(
      rpcResponse(undefined, { error: { code, message: 'Send one JSON-RPC message a line.' } }),
    );
  }

  private fromClient(message: JSONRPCMessage): void {
    if ('method' in message && 'id' in message) {
      const answered = this.answer(message, this.turn).finally(() => this.answers.delete(answered));
      this.answers.add(answered);
      if (message.method === 'initialize') this.turn = answered;
      return;
    }
    const isCancellation = 'method' in message && message.method === 'notifications/cancelled';
    const cancelled = isCancellation ? this.requests.get(message.params?.requestId) : undefined;
    // Closing the request ends a held call's wait, and in the stateless revision it is the whole cancellation.
    cancelled?.cancel.abort();
    if (cancelled && isStateless(cancelled.request)) return;
    const send = (): Promise<void> =>
      this.remote.send(message).catch((failure: unknown) => {
        this.options.warn(rpcErrorOf(failure, this.options.url).message);
      });
    // The server may need the answer to its ping before it answers `initialize`.
    if ('method' in message) this.turn = this.turn.then(send);
    else void send();
  }

  private async answer(request: JSONRPCRequest, turn: Promise<unknown>): Promise<void> {
    const cancel = new AbortController();
    this.requests.set(request.id, { request, cancel });
    try {
      await turn;
      const headers = isStateless(request) ? this.parameterHeaders.for(request) : undefined;
      const answer = await this.remote.request(request, { requestSignal: cancel.signal, headers });
      if (request.method === 'tools/list' && 'result' in answer) this.parameterHeaders.learn(answer.result);
      this.client.send(answer);
    } catch (failure) {
      if (cancel.signal.aborted) return;
      const error = rpcErrorOf(failure, this.options.url);
      this.options.warn(`${request.method}: ${error.message}`);
      this.client.send({ jsonrpc: '2.0', id: request.id, error });
    } finally {
      this.requests.delete(request.id);
    }
  }
}
