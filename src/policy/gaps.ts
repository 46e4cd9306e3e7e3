import { familyOf, type Name } from '../core/names.js';
import { type Axis, type Digits, digitsOf, type Posture, axesBelowFloor } from '../core/posture.js';
import { type Autonomy, isGuardedClass, type ResolvedTier } from './autonomy.js';
import type { Caller } from './derive-posture.js';
import { type Facts, isLive } from './facts.js';
import { MESSAGE_ACTIONS } from './intent.js';
import { reasonOf } from './rules.js';
import type { ActionInput, Gap, PolicySettings, Verdict } from './verdict.js';

/** The highest digits that this gateway can ever assert. */
const HIGHEST = { C: 5, T: 5, A: 7 } as const;

/** How to earn the C digits that need no relation. */
const CONSENT_HINTS: Partial<Record<number, string>> = {
  2: ' Signing a challenge from /api/mux/route/challenge is enough too.',
  3: ' An open SNAFT channel to the recipient is enough too.',
};

interface GapInput {
  action: ActionInput;
  recipient: Name;
  caller: Caller;
  settings: PolicySettings;
  facts: Facts;
  posture: Posture;
  classes: readonly string[];
  now: number;
}

interface Comparison {
  proven: Digits;
  required: Digits;
  failingAxes: Axis[];
}

type Check = (input: GapInput, comparison: Comparison) => Gap | undefined;

/** The last sentence of a reason: people read the cause and the remedy first. */
function below({ proven, required }: Comparison, axes: Axis[]): string {
  return `(${axes.map((axis) => `${axis}${proven[axis]} is below ${axis}${required[axis]}`).join(' and ')}.)`;
}

function unreachable(comparison: Comparison, axis: Axis): Gap {
  return { digits: [axis], reason: `This action asks for more than any evidence earns. ${below(comparison, [axis])}` };
}

const family: Check = ({ action: { intent }, caller }) => {
  if (!intent.families || intent.families.includes(familyOf(caller.name))) return undefined;
  return { digits: ['R'], reason: `${intent.action} is for .${intent.families.join(' and .')} names only.` };
};

const binding: Check = ({ action: { intent }, caller, classes }, { required }) => {
  const wanted = intent.requireBound || required.M === 9 || classes.some(isGuardedClass);
  if (caller.bound || !wanted) return undefined;
  const digits: Gap['digits'] = required.M === 9 ? ['M'] : [];
  if (caller.bearer)
    return {
      digits,
      reason: 'This needs a bound signature, and a bearer token is none. Call under a name that has a key.',
    };
  return {
    digits,
    reason:
      "This needs a bound signature: RFC 9421, with this gateway's name as its tag, on a route that is not streamed.",
    command: 'cortexgate request',
  };
};

const relation: Check = ({ action: { intent }, recipient, caller }, comparison) => {
  const { proven, required, failingAxes } = comparison;
  if (required.C > HIGHEST.C) return unreachable(comparison, 'C');
  const digits = failingAxes.filter((axis) => axis === 'C' || (axis === 'M' && proven.M < 8));
  if (digits.length === 0) return undefined;
  const gap = below(comparison, digits);
  if (intent.servedBy === 'admin') return { digits, reason: `Only an operator may use ${intent.action}. ${gap}` };
  if (required.C === 5) {
    const command = `cortexgate attest relation --from ${caller.name} --to ${recipient} --intents ${intent.action}`;
    const signers = MESSAGE_ACTIONS.includes(intent.action) || required.M < 8 ? '' : ' and by an operator';
    const reason = `This needs a relation signed by both ends${signers}. ${gap}`;
    return { need: 'relation', digits, reason, command };
  }
  const lack =
    proven.M === 6
      ? `The relation of ${caller.name} has expired`
      : `${caller.name} has no relation${proven.M === 3 ? ` that covers ${intent.action}` : ''}`;
  const hint = digits.includes('M') ? '' : (CONSENT_HINTS[required.C] ?? '');
  const command = `cortexgate relations grant ${caller.name} --intents ${intent.action}${proven.M === 3 ? ' --add' : ''}`;
  return { need: 'relation', digits, reason: `${lack}. An operator can grant one.${hint} ${gap}`, command };
};

const snaft: Check = ({ action: { intent }, recipient, facts, now }) => {
  const consents = facts.channels.some((channel) => isLive(channel, now) && channel.scope.includes(intent.snaftScope));
  if (!intent.requireSnaft || consents) return undefined;
  return {
    need: 'snaft',
    digits: [],
    reason: `${intent.action} needs an open SNAFT channel to ${recipient} with the scope ${intent.snaftScope}.`,
    command: `cortexgate snaft propose --to ${recipient} --scope ${intent.snaftScope}`,
  };
};

const lane: Check = ({ caller, settings }, comparison) => {
  if (!comparison.failingAxes.includes('T')) return undefined;
  if (comparison.required.T > HIGHEST.T) return unreachable(comparison, 'T');
  const gap = below(comparison, ['T']);
  if (!settings.attested.lane) {
    const remedy = 'An operator can set policy.waive_timing, or configure an attester.';
    return { digits: ['T'], reason: `An HTTP caller proves no timing lane by itself. ${remedy} ${gap}` };
  }
  const command = `cortexgate attest lane --subject ${caller.name} --lane ${comparison.required.T}`;
  return { need: 'lane', digits: ['T'], reason: `An attester must vouch for the timing lane. ${gap}`, command };
};

const audit: Check = (_input, comparison) => {
  if (!comparison.failingAxes.includes('A')) return undefined;
  if (comparison.required.A > HIGHEST.A) return unreachable(comparison, 'A');
  return { digits: ['A'], reason: `The gateway must run with audit: durable. ${below(comparison, ['A'])}` };
};

const airlock: Check = ({ action: { intent, airlocked }, recipient, caller, settings }) => {
  if (!intent.requireAirlock || airlocked) return undefined;
  const reason = `${intent.action} needs an Airlock attestation for this body`;
  if (!settings.attested.airlock) return { digits: [], reason: `${reason}, and no attester is configured.` };
  const command = `cortexgate attest airlock --subject ${caller.name} --audience ${recipient} --body FILE`;
  return { need: 'airlock', digits: [], reason: `${reason}.`, command };
};

const CHECKS: readonly Check[] = [family, binding, relation, snaft, lane, audit, airlock];

/** Everything that keeps the route from carrying the action. No score or tier takes part. */
export function floorGaps(input: GapInput): Gap[] {
  const { posture, action, settings } = input;
  const comparison: Comparison = {
    proven: digitsOf(posture),
    required: digitsOf(action.intent.floor),
    failingAxes: axesBelowFloor(posture, action.intent.floor, settings),
  };
  return CHECKS.map((check) => check(input, comparison)).filter((gap) => gap !== undefined);
}

function whyClassAsks(resolved: ResolvedTier, { owner, score = 0 }: Autonomy): string {
  if (resolved.unlocksAt !== undefined) {
    const current = owner ? `this owner has ${score}` : 'this agent has no owner, which counts as 0';
    return `needs sync_score ${resolved.unlocksAt}; ${current}`;
  }
  if (isGuardedClass(resolved.class)) return 'always waits for a person';
  if (resolved.source === 'default') return 'waits for a person, and no score unlocks it';
  return `waits for a person, as ${resolved.source === 'operator' ? 'an operator' : 'the owner'} has set`;
}

/** The gap for an action whose tier asks a person first. */
export function approvalGap(
  { tier, autonomy, findings }: Pick<Verdict, 'tier' | 'autonomy' | 'findings'>,
  settings: Autonomy,
  canBeHeld: boolean,
): Gap[] {
  if (tier !== 'ask_first') return [];
  const approvers = settings.owner ? 'The owner or an operator' : 'An operator';
  const sentences = [
    reasonOf(findings),
    autonomy?.tier === 'ask_first' && `${autonomy.class} ${whyClassAsks(autonomy, settings)}.`,
    canBeHeld ? `${approvers} can approve it.` : 'This request cannot be held, so no one can approve it.',
  ];
  const reason = sentences.filter(Boolean).join(' ');
  return [{ need: 'approval', digits: [], reason, command: canBeHeld ? 'cortexgate holds approve ID' : undefined }];
}
