import type { Dispatcher } from 'undici';
import { messageOf } from '../../core/input-error.js';
import { parseJson, printable } from '../../core/text.js';
import type { Expected, PreparedRequest } from './workload.js';

const MAX_ERROR_BODY_BYTES = 4096;

function refusalCode(chunks: Buffer[]): string | undefined {
  const { code } = (parseJson(Buffer.concat(chunks).toString()) ?? {}) as { code?: unknown };
  return typeof code === 'string' ? code.slice(0, 64) : undefined;
}

/** Sends one request. `done` is called once, with a description of the response if it was not the expected one. */
export function send(
  dispatcher: Dispatcher,
  request: PreparedRequest,
  expected: Expected,
  done: (mismatch?: string) => void,
): void {
  let status = 0;
  let decision: string | undefined;
  let bytes = 0;
  const chunks: Buffer[] = [];
  dispatcher.dispatch(request, {
    // Without this method, undici would treat the handler as its legacy interface.
    onRequestStart: () => undefined,
    onResponseStart(_controller, statusCode, headers) {
      status = statusCode;
      decision = headers['cortex-decision']?.toString();
    },
    onResponseData(_controller, chunk) {
      if (status >= 400 && (bytes += chunk.length) <= MAX_ERROR_BODY_BYTES) chunks.push(chunk);
    },
    onResponseEnd() {
      const code = status >= 400 ? refusalCode(chunks) : undefined;
      const statusMatches = expected.status === undefined ? status < 300 : status === expected.status;
      const matches = statusMatches && decision === (expected.decision ?? decision) && code === (expected.code ?? code);
      done(matches ? undefined : printable([status, decision, code].filter(Boolean).join(' ')));
    },
    onResponseError(_controller, error) {
      done(printable(`no answer: ${messageOf(error)}`));
    },
  });
}
