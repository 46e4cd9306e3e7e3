import { type Logger, pino } from 'pino';
import { throttle } from '../core/throttle.js';
import { LogOutput } from './log-output.js';

export type Log = Logger;

const STANDARD_OUTPUT = 1;

/** A library's error can carry request data in its fields, or in a parser's message, so only these fields are logged. */
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  const { name, message, stack, code } = error as NodeJS.ErrnoException;
  return { type: name, message, code, stack: code === undefined ? stack : undefined };
}

export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: undefined,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
    },
    new LogOutput(STANDARD_OUTPUT),
  );
}

/** Returns an error handler for background work that will be retried. It logs at most once a second. */
export function backgroundErrors(log: Log, work: string): (error: unknown) => void {
  const mayLog = throttle(1);
  return (error) => {
    if (mayLog()) log.error({ err: error instanceof Error ? (error.cause ?? error) : error }, `${work} failed`);
  };
}
