import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { fixedHeaders } from './fixed-headers.js';
import { peersSchema } from './peers.js';
import { routeSchema } from './policy-schema.js';
import { actionOrShortForm } from './rules-schema.js';
import { origin } from './site-schema.js';
import * as value from './values.js';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

const loopbackAddress = value.address.refine(
  ({ host }) => isLoopback(host),
  'must be a loopback address: whoever reaches it signs as the agent',
);

const serviceName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z0-9][a-z0-9_.-]{0,63}$/, 'must be up to 64 letters, digits and "_.-"');

const serviceRoute = routeSchema.extend({
  action: actionOrShortForm.describe('An action under policy.intents, an effect, or rules.'),
});

const serviceSchema = z.strictObject({
  url: value.httpUrl
    .refine((url) => !/[?#]/.test(url), 'must not have a query or a fragment')
    .describe("The service's address. A call's path is added to it."),
  headers: fixedHeaders.describe("Headers for the service, such as its key, in place of the agent's."),
  listen: loopbackAddress.optional().describe('A port of its own, for SDKs that take no base path. Loopback only.'),
  routes: z
    .array(serviceRoute)
    .min(1, 'must list at least one route')
    .describe('The first match wins. Any other call is refused.'),
});

export type ServiceConfig = z.output<typeof serviceSchema>;
export type ServiceRouteConfig = z.output<typeof serviceRoute>;

export const outboundSchema = z.strictObject({
  listen: loopbackAddress.prefault('127.0.0.1:8081').describe('Where the agent sends its own calls. Loopback only.'),
  key: value.text
    .optional()
    .describe(
      'The key file to sign with, which the agent must not be able to read. A pod with an identity needs none.',
    ),
  allowed_origins: value.listOf(origin).default([]).describe('Web pages that may call, and so sign as the agent.'),
  peers: peersSchema.describe("Each peer's name or pattern, and the URL of its gateway. A * in it is the pattern's."),
  services: value
    .mapOf(serviceName, serviceSchema)
    .describe('What the agent may call at /services/{name}, with whose key.'),
});
