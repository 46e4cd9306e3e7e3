import type { IncomingHttpHeaders } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import type { Permit } from '../admission/permit.js';
import type { Destination } from '../config/destinations.js';
import { Refusal } from '../core/refusal.js';
import { PROOF_HEADERS } from '../proof/prove.js';
import type { Controller, ResponseHandler } from './relay.js';
import { passingOn, type ResponseFilter, withoutHeadersAboutBytes } from './response-filters.js';
import { hasNoBody } from './response-headers.js';
import { askingForPlainBody, type Body, codingsOf, decompressed } from './response-text.js';
import { SecretMask } from './secret-mask.js';

const masks = new WeakMap<Destination, SecretMask>();

/** Returns nothing if the destination has no secrets. */
export function maskFor(destination: Destination): SecretMask | undefined {
  if (destination.secrets.length === 0) return undefined;
  if (!masks.has(destination)) masks.set(destination, new SecretMask(destination.secrets));
  return masks.get(destination);
}

function isForAgentOnly(name: string): boolean {
  return /^(?:cortex|x-forwarded)-/.test(name) || PROOF_HEADERS.has(name);
}

/**
 * The headers to send, as alternating names and values. Credentials are added here and no earlier, so that no permit,
 * hold or receipt has them. With them the whole body is asked for, since ranges could fetch an echo piece by piece.
 */
export function headersFor({ headers }: Permit, { headers: fixed, secrets, service }: Destination): readonly string[] {
  if (fixed.size === 0 && service === undefined) return headers;
  // Servers that turn headers into variables read `X_Api_Key` as `X-Api-Key`.
  const asRead = (name = ''): string => name.replace(/[^a-z0-9-]/g, '-');
  const replaced = new Set([...fixed.keys()].map(asRead));
  const isDropped = (name: string): boolean => replaced.has(name) || (service !== undefined && isForAgentOnly(name));
  const kept = headers.filter((_value, index) => !isDropped(asRead(headers[index - (index % 2)])));
  return [...(secrets.length > 0 ? askingForPlainBody(kept) : kept), ...[...fixed].flat()];
}

export function maskedFields(mask: SecretMask | undefined, fields: IncomingHttpHeaders): IncomingHttpHeaders {
  if (!mask) return fields;
  const masked = Object.entries(fields).map(([name, value = '']) => [
    name,
    Array.isArray(value) ? value.map((line) => mask.inText(line)) : mask.inText(value),
  ]);
  return Object.fromEntries(masked) as IncomingHttpHeaders;
}

/** A body that breaks off loses the tail that could have begun a secret. */
export async function* maskedBody(mask: SecretMask, body: Body): AsyncGenerator<Buffer> {
  const stream = mask.inStream();
  for await (const chunk of body) yield stream.write(chunk);
  yield stream.end();
}

function masking(mask: SecretMask, next: ResponseHandler): ResponseHandler {
  const stream = mask.inStream();
  const send = (controller: Controller, bytes: Buffer): void => {
    if (bytes.length > 0) next.onResponseData(controller, bytes);
  };
  return passingOn(next, {
    onResponseStart(controller, status, headers) {
      next.onResponseStart(controller, status, maskedFields(mask, headers));
    },
    onResponseData(controller, chunk) {
      send(controller, stream.write(chunk));
    },
    onResponseEnd(controller, trailers) {
      send(controller, stream.end());
      next.onResponseEnd(controller, maskedFields(mask, trailers));
    },
  });
}

function plainBody(compressed: PassThrough, encoding: string): Readable {
  try {
    return Readable.from(decompressed(compressed, encoding));
  } catch {
    throw new Refusal('upstream_unreachable', 'The answer has a Content-Encoding that the gateway cannot read.');
  }
}

/** Some servers compress although they were asked not to, and a mask can read only plain bytes. */
function decompressing(next: ResponseHandler): ResponseHandler {
  let compressed: PassThrough | undefined;
  let trailers: IncomingHttpHeaders = {};
  return passingOn(next, {
    onResponseStart(controller, status, headers) {
      const encoding = headers['content-encoding']?.toString() ?? '';
      if (status < 200 || hasNoBody(status) || headers['content-length'] === '0' || codingsOf(encoding).length === 0) {
        next.onResponseStart(controller, status, headers);
        return;
      }
      compressed = new PassThrough().on('drain', controller.resume.bind(controller)).on('error', () => undefined);
      const plain = plainBody(compressed, encoding);
      const ofPlain: Controller = {
        pause: () => plain.pause(),
        resume: () => plain.resume(),
        abort: (error) => plain.destroy(error),
      };
      next.onResponseStart(ofPlain, status, withoutHeadersAboutBytes(headers));
      plain.on('data', next.onResponseData.bind(next, ofPlain)).on('end', () => {
        next.onResponseEnd(ofPlain, trailers);
      });
      plain.on('error', (error) => {
        controller.abort(error);
        next.onResponseError(ofPlain, error);
      });
    },
    onResponseData(controller, chunk) {
      if (!compressed) next.onResponseData(controller, chunk);
      else if (!compressed.write(chunk)) controller.pause();
    },
    onResponseEnd(controller, received) {
      trailers = received;
      if (compressed) compressed.end();
      else next.onResponseEnd(controller, trailers);
    },
    onResponseError(controller, error) {
      compressed?.destroy(error);
      next.onResponseError(controller, error);
    },
  });
}

/** Masks the destination's credentials wherever its response repeats them. It must be the first filter of a response. */
export function hidingCredentials({ method }: Permit, destination: Destination): ResponseFilter | undefined {
  const mask = maskFor(destination);
  if (!mask) return undefined;
  return (next) => (method === 'HEAD' ? masking(mask, next) : decompressing(masking(mask, next)));
}
