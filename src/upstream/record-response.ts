import type { IncomingHttpHeaders } from 'node:http';
import type { StoredResponse } from '../store/hold.js';
import { passingOn, type ResponseFilter } from './response-filters.js';
import { hasNoBody } from './response-headers.js';
import { readText } from './response-text.js';

/** How much of a response a hold keeps. */
export const MAX_STORED_RESPONSE_BYTES = 64 * 1024;

/** Gives `record` the start of the response once that has ended or broken off. The caller's copy is neither changed nor delayed. */
export function recordResponse(record: (response: StoredResponse) => void): ResponseFilter {
  return (next) => {
    let head: { status: number; headers: IncomingHttpHeaders } | undefined;
    const chunks: Buffer[] = [];
    let bytes = 0;
    const finish = async (hasEnded: boolean): Promise<void> => {
      if (!head) return;
      const { status, headers } = head;
      const { text, complete } = await readText(chunks, headers, MAX_STORED_RESPONSE_BYTES);
      const isWhole = hasNoBody(status) || (hasEnded && complete && bytes <= MAX_STORED_RESPONSE_BYTES);
      record({ status, body: text, truncated: isWhole ? undefined : true });
    };
    return passingOn(next, {
      onResponseStart(controller, status, headers) {
        if (status >= 200) head = { status, headers };
        next.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        if (bytes < MAX_STORED_RESPONSE_BYTES) chunks.push(chunk);
        bytes += chunk.length;
        next.onResponseData(controller, chunk);
      },
      onResponseEnd(controller, trailers) {
        next.onResponseEnd(controller, trailers);
        void finish(true);
      },
      onResponseError(controller, error) {
        next.onResponseError(controller, error);
        void finish(false);
      },
    });
  };
}
