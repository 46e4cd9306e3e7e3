import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { origin } from './site-schema.js';
import * as value from './values.js';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

export const outboundSchema = z.strictObject({
  listen: value.address
    .refine(({ host }) => isLoopback(host), 'must be a loopback address: whoever reaches it signs as the agent')
    .prefault('127.0.0.1:8081')
    .describe('Where the agent sends its own calls. Loopback only.'),
  key: value.text.describe('The key file to sign with. The agent must not be able to read it.'),
  allowed_origins: value.listOf(origin).default([]).describe('Web pages that may call, and so sign as the agent.'),
  peers: value.mapOf(value.name, value.baseUrl).describe("Each peer's name, and the URL of its gateway."),
});
