import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import type { Exchange } from './exchange.js';

function tooLarge({ body }: Limits): Refusal {
  return new Refusal('too_large', `The body is over the limit of ${body} bytes. Send less, or use a streamed route.`);
}

/** Reads bodies within the limits on size, time and memory. Bytes count against the memory as they arrive, not as they are promised. */
export class BodyReader {
  bytesInFlight = 0;

  read({ request, response, expectsContinue }: Exchange, limits: Limits): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (Number(request.headers['content-length'] ?? 0) > limits.body) throw tooLarge(limits);
      if (expectsContinue) response.writeContinue();
      let chunks: Buffer[] = [];
      let size = 0;

      const stop = (refusal?: Refusal): void => {
        clearTimeout(timer);
        request.off('data', onData).off('end', stop);
        if (refusal) reject(refusal);
        else resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
        chunks = [];
      };
      const onData = (chunk: Buffer): void => {
        chunks.push(chunk);
        size += chunk.length;
        this.bytesInFlight += chunk.length;
        if (size > limits.body) stop(tooLarge(limits));
        else if (this.bytesInFlight > limits.bytes_in_flight) {
          stop(
            new Refusal('unavailable', 'The gateway has no room for another body just now. Retry shortly.', {
              retryAfter: 1,
            }),
          );
        }
      };
      const timer = setTimeout(() => {
        stop(new Refusal('request_timeout', `The body did not arrive within ${limits.body_timeout} s.`));
      }, limits.body_timeout * 1000);

      request.on('data', onData).on('end', stop);
      response.once('close', () => {
        if (!request.readableEnded)
          stop(new Refusal('bad_request', 'The connection closed before the body was complete.'));
        this.bytesInFlight -= size;
      });
    });
  }
}
