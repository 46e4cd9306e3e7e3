import { z } from 'zod';
import { parsePattern } from '../protocols/path-index.js';
import { waitingRoute } from '../protocols/plain-wait.js';
import type { Route } from '../protocols/route.js';
import { SEPARATORS } from '../protocols/target.js';
import { fixedHeaders } from './fixed-headers.js';
import { commandOptions } from './server-command.js';
import { serverOptions, withServerOptions } from './server-options.js';
import * as value from './values.js';
import type { Report } from './yaml-file.js';

/** The keys of a route that fit it to its callers. None of them bears on which action a request has. */
export const routeOptions = {
  upstream: value.httpUrl.optional().describe("This route's own server. On an MCP route, the server's whole URL."),
  upstream_headers: fixedHeaders.describe("Headers for this route's own server, in place of the caller's."),
  on_hold: value
    .oneOf(['queue', 'wait'])
    .optional()
    .describe('queue, the default, answers 202 and delivers later. wait keeps the request open, and then answers 428.'),
  ...commandOptions,
  hold_wait: value.timeout.optional().describe('How long a held call stays open here, in place of limits.hold_wait.'),
  other_signatures: value
    .oneOf(['reject', 'forward'])
    .default('reject')
    .describe('forward leaves a signature that is not for this gateway to the agent.'),
  allow_in_path: value
    .listOf(value.text.toUpperCase().pipe(z.enum(SEPARATORS)))
    .default([])
    .describe('Which of "%2F" and ";" may be in the part of a path that the final /** matches.'),
  ...serverOptions,
};

type RouteOptions = z.output<z.ZodObject<typeof routeOptions>>;

/** `report` takes paths within the route. */
export function withOptions(route: Route, given: RouteOptions & { protocol?: string }, report: Report): Route {
  const { hold_wait: holdWait, other_signatures: otherSignatures, allow_in_path: allowInPath } = given;
  if (allowInPath.length > 0 && (route.adapter || parsePattern(route.path).at(-1) !== 'rest'))
    report(['allow_in_path'], 'needs a path that ends in /**, and no protocol: servers differ on where a segment ends');
  if (given.on_hold === 'wait' && route.stream) report(['on_hold'], 'cannot be wait: a streamed request is never held');
  if (given.on_hold === 'queue' && route.adapter)
    report(['on_hold'], 'cannot be queue: calls of a protocol always wait');
  const guarded = withServerOptions(route, given, report);
  const base = given.on_hold === 'wait' && !route.adapter ? waitingRoute(route) : guarded;
  return { ...base, holdWait, forwardsOtherSignatures: otherSignatures === 'forward', allowInPath };
}
