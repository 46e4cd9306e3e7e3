import { destination, type Logger, pino } from 'pino';
import { throttle } from '../core/throttle.js';

export type Log = Logger;

/** Lines wait in memory for a slow reader of standard output, up to this much, and are then dropped. */
const MOST_BUFFERED_BYTES = 4 * 2 ** 20;

/** A library's error can carry request data in its fields, or in a parser's message, so only these go to the log. */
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
    destination({ sync: false, maxLength: MOST_BUFFERED_BYTES }),
  );
}

/** Reports the failures of one kind of background work, which will be tried again, at most once a second. */
export function backgroundErrors(log: Log, work: string): (error: unknown) => void {
  const mayLog = throttle(1);
  return (error) => {
    if (mayLog()) log.error({ err: error instanceof Error ? (error.cause ?? error) : error }, `${work} failed`);
  };
}
