import { randomUUID } from 'node:crypto';
import type { FetchLike } from '@modelcontextprotocol/client';

// The SDK's transports parse each message and serialise it again, which would round a 64-bit id or amount. Such a
// number therefore passes through them as a string with a prefix that no caller can know.

const PREFIX = `${randomUUID()}:`;
const MAY_BE_ROUNDED = /[\d.]{16}|e[+-]?\d{3}/i;
/** An escape, a quote, or what may be a number. Strings are not matched whole, because a long one overflows the stack. */
const TOKEN = /\\.|"|-?\d[\d.e+-]*/gi;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const QUOTED_NUMBER = new RegExp(`"${PREFIX}([^"]*)"`, 'g');

/** Turns each number in a JSON text that a double might not hold into a string, until `restoreNumbers`. */
export function protectNumbers(json: string): string {
  if (!MAY_BE_ROUNDED.test(json)) return json;
  let inString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    const isAtRisk = !inString && MAY_BE_ROUNDED.test(token) && NUMBER.test(token) && String(Number(token)) !== token;
    return isAtRisk ? `"${PREFIX}${token}"` : token;
  });
}

export function restoreNumbers(json: string): string {
  return json.replace(QUOTED_NUMBER, '$1');
}

/** An event stream is changed line by line, so that no number or string is split between chunks. */
function protectingLines(): TransformStream<string, string> {
  let partial = '';
  return new TransformStream({
    transform(text, controller) {
      const end = text.lastIndexOf('\n') + 1;
      if (end > 0) controller.enqueue((partial + text.slice(0, end)).replace(/[^\n]+/g, protectLine));
      partial = end > 0 ? text.slice(end) : partial + text;
    },
    flush(controller) {
      controller.enqueue(protectLine(partial));
    },
  });
}

function protectLine(line: string): string {
  return line.startsWith('data:') ? protectNumbers(line) : line;
}

/** Restores the numbers of each request, and protects those of each response. */
export function fetchWithExactNumbers(fetch: FetchLike): FetchLike {
  return async (url, init) => {
    const response = await fetch(
      url,
      typeof init?.body === 'string' ? { ...init, body: restoreNumbers(init.body) } : init,
    );
    if (!response.body) return response;
    const body = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '')
      ? response.body
          .pipeThrough(new TextDecoderStream())
          .pipeThrough(protectingLines())
          .pipeThrough(new TextEncoderStream())
      : protectNumbers(await response.text());
    return new Response(body, {
      status: response.status,
      statusText: response.statusText,
      headers: [...response.headers],
    });
  };
}
