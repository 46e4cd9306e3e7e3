import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import type { ServerCommand } from '../config/server-command.js';
import { causeOf } from '../core/input-error.js';
import { MAX_MESSAGE_BYTES, MessageStream } from './message-stream.js';
import { OutputAllowance } from './output-allowance.js';
import { forgetGroup, HAS_GROUPS, signalGroup, watchGroup } from './process-groups.js';

const LAST_OUTPUT_LENGTH = 4096;
const MAX_UNREAD_INPUT_BYTES = 32 * 1024 * 1024;
/** For each step of ending a process: closing its input, SIGTERM and SIGKILL. */
const GRACE_MS = 1000;
/** A shorter value of `env` is taken for a setting, such as `warn`, and not for a secret. */
const MIN_SECRET_LENGTH = 8;

export interface ProcessEvents {
  message(message: JSONRPCMessage): void;
  /** Called at most once, and never after `stop`. `problem` completes a sentence about the server. */
  failed(problem: string): void;
}

function notStarted({ program }: ServerCommand, error: unknown): string {
  const hint = /\s/.test(program) ? '; give a program and its arguments as separate words' : '';
  return `could not be started (${program}: ${causeOf(error)}${hint})`;
}

/** Its message completes a sentence about the server. */
export class StartError extends Error {}

/** `spawn` reports the usual failures in an event, and throws for the others. */
function startChild(command: ServerCommand): ChildProcessWithoutNullStreams {
  const { program, args, env, folder } = command;
  const options = { cwd: folder, env: { ...getDefaultEnvironment(), ...env }, detached: HAS_GROUPS, windowsHide: true };
  try {
    const child = spawn(program, args, options).on('error', () => undefined);
    // Node.js leaves the pipes out when it has run out of file descriptors.
    if (!(child.stdout as unknown)) throw new Error('too many open files');
    return child;
  } catch (error) {
    throw new StartError(notStarted(command, error));
  }
}

/**
 * One stdio MCP server, in a process group of its own. The SDK's `StdioClientTransport` would start it too, but can
 * neither end what the server has started nor tell why it exited.
 */
export class ServerProcess {
  /** The server has written something other than messages to its standard output. */
  printedText = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly closed: Promise<unknown>;
  private readonly messages: MessageStream;
  private readonly allowance = new OutputAllowance();
  private output = '';
  private pauses = 0;
  private stopped: Promise<void> | undefined;

  /** May throw a `StartError`. */
  constructor(
    private readonly command: ServerCommand,
    private readonly events: ProcessEvents,
  ) {
    const child = (this.child = startChild(command));
    child.on('error', (error) => {
      this.fail(notStarted(command, error));
    });
    if (child.pid !== undefined) watchGroup(child.pid);
    this.closed = new Promise((resolve) => child.on('close', resolve));
    child.on('exit', () => void this.noteEnd());
    child.stdout.on('end', () => void this.noteEnd());
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.on('error', () => undefined);
    child.stderr.setEncoding('utf8').on('data', this.keep.bind(this));
    this.messages = new MessageStream(child.stdout, child.stdin, {
      message: this.receive.bind(this),
      text: this.skip.bind(this),
      overflow: this.fail.bind(this, `wrote a line of over ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB`),
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** The end of the server's standard error, and of any text on its standard output, without the values of `env`. */
  get lastOutput(): string {
    const secrets = Object.entries(this.command.env).filter(([, value]) => value.length >= MIN_SECRET_LENGTH);
    const hidden = secrets.reduce((text, [name, value]) => text.replaceAll(value, () => `\${${name}}`), this.output);
    return hidden.slice(-LAST_OUTPUT_LENGTH).trim();
  }

  send(message: JSONRPCMessage): void {
    if (this.stopped) return;
    if ('method' in message && 'id' in message) this.allowance.noteRequest();
    if (this.child.stdin.writableLength > MAX_UNREAD_INPUT_BYTES) this.fail('does not read its input');
    else this.messages.send(message);
  }

  /** Stops reading messages until `resume` has been called as often, so that a slow caller slows the server. */
  pause(): void {
    if (this.pauses++ === 0 && !this.stopped) this.child.stdout.pause();
  }

  resume(): void {
    if (--this.pauses === 0) this.child.stdout.resume();
  }

  /** Stops the server, and reports `problem` unless it was already stopping. */
  fail(problem: string): void {
    if (this.stopped) return;
    void this.stop();
    this.events.failed(problem);
  }

  /** Resolves once the server and all of its group have ended. It may be called again. */
  stop(): Promise<void> {
    return (this.stopped ??= this.end());
  }

  private async end(): Promise<void> {
    const { pid, stdin, stdout, stderr } = this.child;
    this.messages.stopReading();
    if (pid === undefined) return;
    if (this.allowance.isExceeded) stderr.destroy();
    // Its output is read and discarded, so that a last write does not break a clean exit.
    stdout.resume();
    stdin.end();
    await this.waitForClose();
    signalGroup(pid, 'SIGTERM');
    await this.waitForClose();
    signalGroup(pid, 'SIGKILL');
    forgetGroup(pid);
    await this.waitForClose();
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy();
  }

  private waitForClose(): Promise<unknown> {
    return Promise.race([this.closed, delay(GRACE_MS, undefined, { ref: false })]);
  }

  /** A last answer may still be in the pipe, and a process that the server started may keep the pipe open. */
  private async noteEnd(): Promise<void> {
    await this.waitForClose();
    const { exitCode, signalCode } = this.child;
    if (signalCode) this.fail(`was ended by ${signalCode}`);
    else this.fail(exitCode === null ? 'closed its output' : `exited with code ${exitCode}`);
  }

  private receive(message: JSONRPCMessage, size: number): void {
    if (this.allowance.take(size, !('method' in message))) this.events.message(message);
    else this.fail('flooded its output');
  }

  /** Many servers print a banner or a log line. A broken message, though, would leave a caller waiting. */
  private skip(line: string): void {
    this.printedText ||= line !== '';
    this.keep(`${line}\n`);
    if (/^\{\s*"(?:jsonrpc|id|result)"/.test(line) && line.includes('"jsonrpc"'))
      this.fail('wrote a message that is not valid JSON-RPC');
  }

  private keep(text: string): void {
    // More is kept than is shown, so that a secret is not cut in two before it is hidden.
    this.output += text;
    if (this.output.length > 4 * LAST_OUTPUT_LENGTH) this.output = this.output.slice(-3 * LAST_OUTPUT_LENGTH);
    if (!this.allowance.take(text.length)) this.fail('flooded its output');
  }
}
