import { z } from 'zod';
import { PROOF_NAMES } from '../proof/registry.js';
import { fixedHeaders } from './fixed-headers.js';
import { actorSchema, attesterSchema, issuerSchema, nameOrPattern, publicKeyField } from './identity-schema.js';
import { limitsSchema } from './limits-schema.js';
import { outboundSchema } from './outbound-schema.js';
import { autonomySchema, policySchema } from './policy-schema.js';
import { consoleUrl, siteKeys } from './site-schema.js';
import * as value from './values.js';

const notify = z
  .preprocess(
    (given) => (typeof given === 'string' ? { url: given } : given),
    z.strictObject({ url: value.httpUrl, format: value.oneOf(['json', 'slack']).default('json') }),
  )
  .optional()
  .describe('Where to post notifications: a URL, or {url, format: slack}.');

const certificate = z.strictObject({
  cert: value.text.describe('A PEM file with the certificate chain.'),
  key: value.text.describe('A PEM file with its private key.'),
});

export const configSchema = z.strictObject({
  name: value.name.describe('The agent behind this gateway. Bound signatures carry it as their tag.'),
  upstream: value.baseUrl.optional().describe("The agent's address, for every route that names none of its own."),
  upstream_headers: fixedHeaders.describe("Headers for the agent, such as a credential, in place of the caller's."),
  mailbox: value.flag.default(false).describe('Keep I-Poll messages here, for agents that pull them.'),
  upstream_tls: value
    .section({
      ca: value.text.optional().describe("A PEM file of authorities to trust, in place of the system's."),
      cert: value.text.optional().describe('A client certificate to show the agent.'),
      key: value.text.optional().describe('Its private key.'),
    })
    .describe('For an agent that serves HTTPS.'),
  listen: value.address.prefault('127.0.0.1:8080').describe('Where callers reach the gateway.'),
  admin: value.address.prefault('127.0.0.1:9901').describe('Health, metrics and the admin API.'),
  tls: certificate.optional().describe('Serve HTTPS on the proxy port.'),
  admin_tls: certificate.optional().describe('Serve HTTPS on the admin port.'),
  public_url: value.baseUrl
    .optional()
    .describe('The URL that callers use and sign, with any prefix that an ingress strips.'),
  console_url: consoleUrl.optional().describe('Where people reach the console. Notifications then link to it.'),
  ...siteKeys,
  trusted_proxies: value.listOf(value.subnet).default([]).describe('Peers whose X-Forwarded-* headers are kept.'),
  state: value.text.default('./state').describe("The folder for the gateway's key, its store and its receipts."),
  store: value.text
    .regex(/^postgres(?:ql)?:\/\//i, 'must be a URL that starts with postgres://')
    .optional()
    .describe('PostgreSQL, for state that replicas share. Without it the store is in the state folder.'),
  audit: value
    .oneOf(['sign-ahead', 'durable'])
    .default('sign-ahead')
    .describe('durable also syncs each receipt first.'),
  mode: value
    .oneOf(['enforce', 'shadow'])
    .default('enforce')
    .describe('shadow forwards what it would have held or refused, and says so.'),
  discovery: value
    .oneOf(['related', 'open'])
    .default('related')
    .describe('open lets anyone ask Cortex about any actor.'),
  claims: value
    .oneOf(['closed', 'review', 'open'])
    .default('closed')
    .describe('Whether callers may claim free .aint names.'),
  ains: value
    .section({
      hub: value.baseUrl.optional().describe('An AINS hub, asked for the keys of names that are not known here.'),
      timeout: value.timeout.prefault('3s').describe('For one look-up.'),
      cache_ttl: value.duration.prefault('5m').describe("How long a hub's key is believed."),
      negative_ttl: value.duration.prefault('30s').describe('How long a name stays unknown.'),
    })
    .describe('Where to look up names that are not in this file.'),
  proofs: value
    .listOf(value.oneOf(PROOF_NAMES))
    .refine((schemes) => schemes.length > 0, 'must name at least one scheme')
    .default([...PROOF_NAMES])
    .describe('The proofs accepted on the proxy port.'),
  forward_proof: value.flag.default(false).describe('Pass the proof headers on, for a hub that checks them again.'),
  also_serves: value
    .listOf(z.union([z.literal('*'), value.name], 'must be a name or "*"'))
    .default([])
    .describe('More recipients; "*" in front of a hub.'),
  log_level: value
    .oneOf(['debug', 'info', 'warn', 'error', 'silent'])
    .default('info')
    .describe('debug also logs each admitted request.'),
  operators: value
    .mapOf(value.name, z.strictObject({ ...publicKeyField, notify }))
    .describe('Who may use the admin API: .saint or .maint names.'),
  attesters: value
    .mapOf(value.name, attesterSchema)
    .describe('Who may vouch for timing lanes, Airlock runs and identities.'),
  issuers: value.mapOf(value.word, issuerSchema).describe('Whose bearer tokens prove a name.'),
  owners: value
    .mapOf(value.name, z.strictObject({ ...publicKeyField, sync_score: value.score.optional(), notify }))
    .describe('Who decides what their agents may do without asking.'),
  actors: value
    .mapOf(nameOrPattern, actorSchema)
    .describe('Who may call, by name or pattern, and the relation that each has.'),
  outbound: outboundSchema.optional().describe("A loopback listener that signs the agent's own calls."),
  policy: policySchema.describe('The actions, what each asks of a caller, and the routes that carry them.'),
  autonomy: autonomySchema.describe('What agents may do without asking a person.'),
  limits: limitsSchema.describe('Caps on sizes, counts and times.'),
});

/** A config with every value parsed and every default filled in. Times are in seconds, instants in milliseconds. */
export type Config = z.output<typeof configSchema>;

/** The schema for editors. `config/cortexgate.schema.json` is generated from it. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    // zod leaves out the default of a value that is preprocessed before it is parsed. Ours are all valid as input.
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
    },
  });
  return { ...schema, title: 'cortexgate config' };
}
