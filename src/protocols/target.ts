import { badRequest } from '../core/refusal.js';
import { normalized } from '../core/text.js';
import { queryKeys } from './key-spelling.js';

/** Some servers end a segment at these, and others do not. */
export const SEPARATORS = ['%2F', ';'] as const;
export type Separator = (typeof SEPARATORS)[number];

/** A request target that can be read in only one way, but for its `separators`. */
export interface Target {
  /** Path and query as sent. The agent gets this text, never one rebuilt from the parts. */
  raw: string;
  path: string;
  /** Percent-decoded, without a trailing empty segment. */
  segments: readonly string[];
  query: URLSearchParams;
  /** Set if the path has any. `RouteTable.unambiguousMatch` then refuses it, unless its route allows them. */
  separators?: readonly Separator[];
}

/** Separators and control characters, and escapes that a server which decodes twice would turn into them. */
const UNSAFE_IN_SEGMENT = /[/\\;\p{Cc}]|%(?:2e|2f|5c|3b|25|[01][0-9a-f])/iu;
const SEPARATOR = /%2f|;|%3b/i;
const DOT_SEGMENT = /^\s*\.\.?\s*$/;
const ESCAPES = /(?:%[\da-f]{2})+/gi;
const MAY_BE_REWRITTEN = /[^!-~]|[%?#]|\.$/;
/** Express and PHP read this many parameters, and silently drop the rest. */
const MAX_PARAMETERS = 1000;

function decodeSegment(encoded: string): string {
  if (encoded === '') throw badRequest('The path must not contain "//".');
  let segment: string;
  try {
    segment = decodeURIComponent(encoded);
  } catch {
    throw badRequest('The path has a percent-escape that is not valid UTF-8.');
  }
  if (segment !== encoded) requireSafe(normalized(segment));
  return requireSafe(segment);
}

/** A server may take each piece between separators for a segment, so each must be safe as one. */
function decodeWithSeparators(encoded: string): string {
  if (!SEPARATOR.test(encoded)) return decodeSegment(encoded);
  for (const piece of encoded.split(SEPARATOR)) if (piece !== '') decodeSegment(piece);
  return decodeURIComponent(encoded);
}

function requireSafe(segment: string): string {
  if (DOT_SEGMENT.test(segment)) throw badRequest('The path must not contain "." or ".." segments.');
  if (UNSAFE_IN_SEGMENT.test(segment)) {
    throw badRequest('The path must not contain ";", backslashes, encoded slashes, control bytes or doubled escapes.');
  }
  return segment;
}

/**
 * The segments as the most lenient server would route them: decoded twice, normalised, cut at a decoded "?" or "#",
 * and without spaces around a segment or dots after it. Returns undefined if none of that could change the path.
 */
export function lenientSegments(segments: readonly string[]): string[] | undefined {
  if (!segments.some((segment) => MAY_BE_REWRITTEN.test(segment))) return undefined;
  const decoded = segments
    .join('/')
    .replace(ESCAPES, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());
  const [path = ''] = normalized(decoded).split(/[?#]/, 1);
  const trimmed = (segment: string): string => segment.replace(/(?<![\s.])[\s.]+$/, '').trimStart();
  return path.split('/').map(trimmed).filter(Boolean);
}

function readQuery(text: string): URLSearchParams {
  if (text.length > MAX_PARAMETERS && text.split(/[&;]|%3b/i).length > MAX_PARAMETERS)
    throw badRequest(`The query must not have more than ${MAX_PARAMETERS} parameters.`);
  const query = new URLSearchParams(text);
  if (queryKeys(query).some(({ read }) => read === '_method'))
    throw badRequest('The query must not override the method with _method.');
  return query;
}

/** With `separators`, a path may have them, and the caller must have a route table judge it. */
export function parseTarget(raw: string, options?: { separators: boolean }): Target {
  if (!raw.startsWith('/')) throw badRequest('The request target must be a path that starts with "/".');
  if (/[^!-~]|#/.test(raw))
    throw badRequest('The request target must be visible ASCII, without a fragment. Percent-encode the rest.');
  const mark = raw.indexOf('?');
  const path = mark < 0 ? raw : raw.slice(0, mark);
  const encoded = path.slice(1).split('/');
  if (encoded.at(-1) === '') encoded.pop();
  const hasSeparators = options?.separators === true && SEPARATOR.test(path);
  const segments = encoded.map(hasSeparators ? decodeWithSeparators : decodeSegment);
  const query = mark < 0 ? new URLSearchParams() : readQuery(raw.slice(mark));
  if (!hasSeparators) return { raw, path, segments, query };
  // Some routers take the first ";" for the start of the query.
  readQuery(path.replace(/^[^;]*;?/, ''));
  const separators = SEPARATORS.filter((separator) => path.toUpperCase().replaceAll('%3B', ';').includes(separator));
  return { raw, path, segments, query, separators };
}
