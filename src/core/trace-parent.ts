import { type HeaderFields, headerValue } from './headers.js';

/** W3C Trace Context. No id is all zeros, there is no version ff, and only a version after 00 may have more fields. */
const TRACE_PARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})[\da-f]{16}-[\da-f]{2}(?:-[^,]*)?$/;

/** The trace id of a request's `traceparent`. An invalid or repeated header has none. */
export function traceIdOf(headers: HeaderFields): string | undefined {
  const value = headerValue(headers, 'traceparent');
  return value === undefined ? undefined : TRACE_PARENT.exec(value)?.[1];
}
