import type { JSONRPCRequest } from '@modelcontextprotocol/client';
import { isPlainObject } from '../../protocols/json-body.js';
import { restoreNumbers } from '../../stdio/exact-numbers.js';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const PLAIN_VALUE = /^(?!=\?base64\?.*\?=$)[!-~](?:[ -~]*[!-~])?$/;

function headersOf(schema: unknown, value: unknown): [string, string][] {
  if (!isPlainObject(schema)) return [];
  if (isPlainObject(value) && isPlainObject(schema.properties))
    return Object.entries(schema.properties).flatMap(([key, property]) => headersOf(property, value[key]));
  const name = schema['x-mcp-header'];
  if (typeof name !== 'string' || !HEADER_NAME.test(name) || value === undefined || typeof value === 'object')
    return [];
  const json = restoreNumbers(JSON.stringify(value));
  const text = json.startsWith('"') ? (value as string) : json;
  return [[`mcp-param-${name}`, PLAIN_VALUE.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`]];
}

/** In MCP's stateless revision a tool may want some arguments repeated in headers, which a stdio client cannot send. */
export class ParameterHeaders {
  private readonly schemas = new Map<unknown, unknown>();

  /** Takes a result of `tools/list`. */
  learn({ tools }: Record<string, unknown>): void {
    for (const tool of Array.isArray(tools) ? tools : [])
      if (isPlainObject(tool)) this.schemas.set(tool.name, tool.inputSchema);
  }

  for({ method, params }: JSONRPCRequest): Record<string, string> {
    if (method !== 'tools/call') return {};
    return Object.fromEntries(headersOf(this.schemas.get(params?.name), params?.arguments));
  }
}
