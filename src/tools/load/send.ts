import type { Dispatcher } from 'undici';
import { messageOf } from '../../core/input-error.js';
import { printable } from '../../core/text.js';
import type { Expected, PreparedRequest } from './workload.js';

const MOST_BYTES_READ = 4096;

function refusalCode(chunks: Buffer[]): string | undefined {
  try {
    const { code } = JSON.parse(Buffer.concat(chunks).toString()) as { code?: unknown };
    return typeof code === 'string' ? code.slice(0, 64) : undefined;
  } catch {
    return undefined;
  }
}

/** Sends one request. `done` is called once, at the end of the answer, with what was wrong with it if anything was. */
export function send(
  dispatcher: Dispatcher,
  request: PreparedRequest,
  expected: Expected,
  done: (surprise?: string) => void,
): void {
  let status = 0;
  let decision: string | undefined;
  let bytes = 0;
  const chunks: Buffer[] = [];
  dispatcher.dispatch(request, {
    // undici tells this handler interface from its older one by this method.
    onRequestStart: () => undefined,
    onResponseStart(_controller, statusCode, headers) {
      status = statusCode;
      decision = headers['cortex-decision']?.toString();
    },
    onResponseData(_controller, chunk) {
      if (status >= 400 && (bytes += chunk.length) <= MOST_BYTES_READ) chunks.push(chunk);
    },
    onResponseEnd() {
      const code = status >= 400 ? refusalCode(chunks) : undefined;
      const statusFits = expected.status === undefined ? status < 300 : status === expected.status;
      const fits = statusFits && decision === (expected.decision ?? decision) && code === (expected.code ?? code);
      done(fits ? undefined : printable([status, decision, code].filter(Boolean).join(' ')));
    },
    onResponseError(_controller, error) {
      done(printable(`no answer: ${messageOf(error)}`));
    },
  });
}
