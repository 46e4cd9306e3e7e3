import type { HeaderFields } from '../core/headers.js';
import { badRequest, Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { RPC_CODES, RpcRefusal } from './json-rpc.js';

export const SESSION_HEADER = 'mcp-session-id';
const HEADERS_READ = [SESSION_HEADER, 'mcp-method', 'mcp-name'];

/** The session does not exist, has ended or is another caller's. */
export class UnknownSession extends Refusal {
  constructor(code: 'not_found' | 'not_yours') {
    super(code, 'You have no MCP session with this id. Initialize a new one.');
  }
}

/** Refuses a repeated or respelled MCP header, for which a server could read another value than the gateway does. */
export function requireUnambiguousHeaders(headers: HeaderFields): void {
  for (const [name, values] of headers) {
    const read = name.replace(/[^a-z0-9]/g, '-');
    if (HEADERS_READ.includes(read) && (read !== name || values.length > 1))
      throw badRequest(`Send ${read} once, spelled with "-".`);
  }
}

/** A name that is not plain ASCII travels as `=?base64?…?=`. */
function headerMatchesName(header: string, name: string): boolean {
  const isEncoded = header.startsWith('=?base64?') && header.endsWith('?=');
  return header === (isEncoded ? `=?base64?${Buffer.from(name).toString('base64')}?=` : name);
}

/** A proxy behind the gateway may route by these headers, so they must say what the body says. */
export function requireHeadersAgree(headers: HeaderFields, method?: string, name?: string): void {
  const mismatch = (header: string, value: string): Refusal =>
    new RpcRefusal(RPC_CODES.headerMismatch, `${header} is ${quoted(value)}, which disagrees with the body.`);
  const [methodHeader, nameHeader] = [headers.get('mcp-method')?.[0], headers.get('mcp-name')?.[0]];
  if (methodHeader !== undefined && methodHeader !== method) throw mismatch('Mcp-Method', methodHeader);
  if (nameHeader !== undefined && (name === undefined || !headerMatchesName(nameHeader, name)))
    throw mismatch('Mcp-Name', nameHeader);
}
