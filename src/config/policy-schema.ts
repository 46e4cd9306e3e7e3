import { METHODS } from 'node:http';
import { z } from 'zod';
import { FAMILIES } from '../core/names.js';
import { TIERS } from '../policy/autonomy.js';
import { MESSAGE_ACTIONS } from '../policy/intent.js';
import { parsePattern } from '../protocols/path-index.js';
import { PROTOCOLS } from '../protocols/registry.js';
import { routeOptions } from './route-options.js';
import { actionOrShortForm, ruleKeys } from './rules-schema.js';
import * as value from './values.js';

export const relationSchema = z.strictObject({
  intents: value
    .listOf(value.actionOrAll)
    .default([...MESSAGE_ACTIONS])
    .describe('The actions that it covers; "*" is every action on the proxy port.'),
  expires: value.instant.optional().describe('When it ends. Without this it does not.'),
});

const family = z.preprocess(
  (input) => (typeof input === 'string' ? input.replace(/^\./, '') : input),
  value.oneOf(FAMILIES),
);

const intentSchema = z.strictObject({
  required_posture: value.floor.optional().describe('The floor, in quotes. "#24358" for a new action.'),
  families: value.listOf(family).optional().describe('Only names of these families may use the action.'),
  require_snaft: value.flag.optional().describe('Needs an open SNAFT channel to the recipient.'),
  snaft_scope: value.scope.optional().describe('The scope that the channel must hold; execute:task by default.'),
  require_airlock: value.flag.optional().describe('Needs an Airlock attestation for the body.'),
  require_bound: value.flag.optional().describe('Needs an RFC 9421 signature tagged for this gateway.'),
  on_shortfall: value.oneOf(['hold', 'reject']).optional().describe('What happens while evidence can still arrive.'),
  forward: value.flag.optional().describe('Send upstream what the gateway would answer itself.'),
  class: value.className.optional().describe("The autonomy class, whose tier the acting agent's owner decides."),
  context: value.word.optional().describe("Lets an owner's override apply to some intents of a class."),
  rate_limit: value.rate.optional().describe('For each actor, as in 100/hour.'),
  ...ruleKeys,
});

const method = z
  .string()
  .trim()
  .toUpperCase()
  .refine((name) => METHODS.includes(name), 'must be an HTTP method; leave it out for any');

const pathPattern = z
  .string()
  .trim()
  .transform(value.parsedBy((path) => (parsePattern(path), path)));

export const routeSchema = z.strictObject({
  method: value.listOf(method).optional().describe('One method or several; any, if left out. GET stands for HEAD too.'),
  path: pathPattern.describe('{name} is one segment, and a final /** the rest.'),
  action: value.action.describe('A built-in action, or one under intents.'),
  stream: value.flag.default(false).describe('Pipe the body instead of reading it, and allow WebSocket.'),
  protocol: value
    .oneOf(PROTOCOLS)
    .optional()
    .describe('Take the action from the call. action is then for calls that do no work.'),
  calls: value
    .mapOf(value.text, actionOrShortForm)
    .describe('With a protocol: the action, effect or rules of each method or method:name. A name may have *.'),
  ...routeOptions,
});

export const policySchema = value.section({
  default: value.oneOf(['deny']).default('deny').describe('A request that matches no route is rejected.'),
  waive_timing: value.flag.default(false).describe('Leave T out when a posture is compared with a floor.'),
  intents: value.mapOf(value.action, intentSchema).describe('Merged, key by key, over the built-in actions.'),
  routes: z
    .array(routeSchema)
    .nullish()
    .transform((routes) => routes ?? [])
    .describe('The first match wins. Built-in paths come before all of these.'),
});

export const autonomySchema = value.section({
  classes: value
    .mapOf(value.className, z.strictObject({ tier: value.oneOf(TIERS).optional(), min_score: value.score.optional() }))
    .describe('Tunes the built-in classes, and adds others.'),
});

export type IntentConfig = z.output<typeof intentSchema>;
export type RouteConfig = z.output<typeof routeSchema>;
export type RelationConfig = z.output<typeof relationSchema>;
