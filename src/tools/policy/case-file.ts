import { z } from 'zod';
import * as value from '../../config/values.js';
import { readTextFile, YamlFile } from '../../config/yaml-file.js';
import { parsePosture } from '../../core/posture.js';
import { TIERS } from '../../policy/autonomy.js';
import { DEFAULT_SNAFT_SCOPE, MESSAGE_ACTIONS } from '../../policy/intent.js';
import { PROOF_NAMES } from '../../proof/registry.js';

const relation = z.strictObject({
  intents: value.listOf(value.actionOrAll).default([...MESSAGE_ACTIONS]),
  signed_by: value
    .listOf(value.oneOf(['operator', 'both']))
    .refine((signers) => signers.length > 0, 'must name operator, both or the two')
    .default(['operator']),
  expired: value.flag.default(false),
});

const override = z.strictObject({
  class: value.className,
  context: value.word.optional(),
  tier: value.oneOf(TIERS),
  by: value.oneOf(['owner', 'operator']).default('owner'),
});

/** `true` means the default value. It is parsed like any flag, so that `channel: no` is not a channel with the scope "no". */
const orDefault = <Schema extends z.ZodType>(
  fallback: unknown,
  schema: Schema,
): z.ZodType<z.output<Schema> | undefined> =>
  z.preprocess((given) => {
    const { data: wanted } = value.flag.safeParse(given);
    return wanted === undefined ? given : wanted ? fallback : undefined;
  }, schema.optional());

const evidence = value.section({
  relation: orDefault({}, relation).optional(),
  channel: orDefault([DEFAULT_SNAFT_SCOPE], value.listOf(value.scope)).optional(),
  lane: value.count.pipe(z.int().min(1).max(5)).optional(),
  airlock: value.flag.default(false),
  challenge: value.flag.default(false),
  sync_score: value.score.optional(),
  overrides: z.array(override).optional(),
  budget_used: value.amount.optional(),
});

const request = z
  .strictObject({
    method: z.string().trim().toUpperCase().optional(),
    service: value.word.optional(),
    path: value.text.optional(),
    call: value.text.optional(),
    args: z.unknown().optional(),
    headers: z.record(z.string(), z.string()).default({}),
    body: z.unknown().optional(),
  })
  .refine(({ path, call }) => (path ?? call) !== undefined, 'needs a path, or a call such as tools/call:refund')
  .refine(
    ({ body, call, args }) => body === undefined || (call === undefined && args === undefined),
    'cannot have a body beside call or args, which make one',
  );

const expectation = z.preprocess(
  (given) => (typeof given === 'string' ? { decision: given } : given),
  z.strictObject({
    decision: value.oneOf(['admit', 'hold', 'reject']),
    code: value.word.optional(),
    action: value.action.optional(),
    posture: z
      .string({ error: 'put the posture in quotes, as in "#14058"' })
      .transform(value.parsedBy(parsePosture))
      .optional(),
    needs: value.listOf(value.oneOf(['relation', 'snaft', 'lane', 'airlock', 'approval'])).optional(),
    tier: value.oneOf(TIERS).optional(),
    rule: value.text.optional(),
  }),
);

const caseSchema = z
  .strictObject({
    name: value.text,
    actor: value.name.optional(),
    proof: value.oneOf(['bound', ...PROOF_NAMES]).default('rfc9421'),
    at: value.instant.optional(),
    evidence,
    request,
    expect: expectation,
  })
  .refine(({ actor, request }) => actor !== undefined || !request.service, 'needs an actor: the name of outbound.key');

const fileSchema = z.strictObject({
  config: value.text.optional(),
  known: value.listOf(value.name).default([]),
  cases: z.array(caseSchema).min(1, 'must have at least one case'),
});

export type PolicyCase = z.output<typeof caseSchema>;

export interface CaseFile extends z.output<typeof fileSchema> {
  /** `file:line: cases.N: message` */
  locate(index: number, message: string): string;
}

/** Throws an `InputError` with the file, line and cause of each problem. */
export function readCaseFile(file: string): CaseFile {
  const source = new YamlFile(file, readTextFile(file));
  return {
    ...source.parse(fileSchema),
    locate: (index, message) => source.locate({ path: ['cases', index], message }),
  };
}
