import type { Caller } from '../../traffic/shapes.js';

/** What a caller without a proof could use to get one. */
export function wayToSign({ sends, protocol, program = '' }: Caller): string {
  if (sends === 'bad_proof') return 'It signs, but the proof fails. Check its key and clock: cortexgate actors list';
  if (sends === 'jwt') return "It sends a JWT, so it needs no change: list the token's issuer under issuers";
  if (protocol === 'mcp') return 'It speaks MCP: have it start cortexgate connect, which signs for it';
  if (program === 'Mozilla')
    return 'It is a browser, which cannot sign: open its routes, or have it send a bearer token';
  if (/^(?:node|undici|axios)/i.test(program)) return "It runs on Node.js: use the library's signingFetch";
  return 'Have the gateway sign for it on its machine: see "Callers that cannot sign" in docs/http.md';
}
