import type { IncomingHttpHeaders } from 'node:http';
import { pipeline, Readable, type Transform } from 'node:stream';
import { MIMEType } from 'node:util';
import { createBrotliDecompress, createGunzip, createInflate } from 'node:zlib';

const MAX_CODINGS = 3;

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['x-gzip', createGunzip],
  ['deflate', createInflate],
  ['br', createBrotliDecompress],
]);

export type Body = AsyncIterable<Buffer> | Iterable<Buffer>;

/** Request headers that ask for the whole body, uncompressed, since a caller may accept a coding that the gateway lacks. */
export function askingForPlainBody(headers: readonly string[]): string[] {
  const others = headers.filter((_, index) => !/^(?:accept-encoding|range)$/i.test(headers[index - (index % 2)] ?? ''));
  return [...others, 'accept-encoding', 'identity'];
}

export function codingsOf(encoding: string): string[] {
  return (encoding.toLowerCase().match(/[^\s,]+/g) ?? []).filter((coding) => coding !== 'identity');
}

/** Throws for a coding that it lacks. */
export function decompressed(body: Body, encoding: string): Body {
  const codings = codingsOf(encoding);
  return codings.reduceRight((source, coding) => {
    const create = DECOMPRESSORS.get(coding);
    if (!create || codings.length > MAX_CODINGS) throw new Error('unsupported Content-Encoding');
    // An error also destroys the last stream, so its reader sees it.
    return pipeline(Readable.from(source), create(), () => undefined);
  }, body);
}

function charsetOf(type = ''): string | undefined {
  return /;\s*charset=/i.test(type) ? (new MIMEType(type).params.get('charset') ?? undefined) : undefined;
}

/**
 * The text of a response, by its `Content-Encoding` and charset, up to `maxBytes` after decompression. It never rejects:
 * a body that is longer, broken or undecodable gives as much as could be read, and is not `complete`.
 * `change` gets the decompressed bytes before they are cut and decoded.
 */
export async function readText(
  body: Body,
  headers: IncomingHttpHeaders,
  maxBytes: number,
  change: (plain: Body) => Body = (plain) => plain,
): Promise<{ text: string; complete: boolean }> {
  let text = '';
  let remaining = maxBytes;
  try {
    const decoder = new TextDecoder(charsetOf(headers['content-type']?.toString()));
    for await (const chunk of change(decompressed(body, headers['content-encoding']?.toString() ?? ''))) {
      text += decoder.decode(chunk.subarray(0, remaining), { stream: true });
      if ((remaining -= chunk.length) < 0) return { text, complete: false };
    }
    return { text: text + decoder.decode(), complete: true };
  } catch {
    return { text, complete: false };
  }
}
