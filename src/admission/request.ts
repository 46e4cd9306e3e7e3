import type { Snapshot } from '../config/snapshot.js';
import { sha256Hex } from '../core/hash.js';
import { headerFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { DARK, type Posture } from '../core/posture.js';
import type { Refusal } from '../core/refusal.js';
import type { AirlockDocument } from '../evidence/documents/records.js';
import { type Caller, derivePosture } from '../policy/derive-posture.js';
import { NO_FACTS } from '../policy/facts.js';
import type { RuleSet } from '../policy/rules.js';
import type { ActionInput } from '../policy/verdict.js';
import type { Signer } from '../proof/keys.js';
import type { Proof, ReplayKey } from '../proof/prove.js';
import type { SignedRequest } from '../proof/registry.js';
import type { RequestValues } from '../protocols/request-values.js';
import type { RouteMatch } from '../protocols/route-table.js';
import type { Call, Route } from '../protocols/route.js';
import { parseTarget, type Target } from '../protocols/target.js';
import type { Hold } from '../store/hold.js';
import type { EvaluationResult } from './evaluator.js';
import type { ActionRuling } from './stages/rules.js';

/** A request that has been read within the limits. Nothing that it says is believed yet. */
export interface ReceivedRequest {
  /** Every stage sees this one version of the config. */
  readonly snapshot: Snapshot;
  readonly http: Readonly<SignedRequest>;
  readonly target: Target;
  readonly peer: { readonly address: string; readonly encrypted: boolean };
  /** Set for the agent's own call to a service. `target` is then below that service's URL. */
  readonly service?: string;
  /** Its route in `snapshot`, if the listener has looked that up already. */
  readonly match?: RouteMatch;
  /** Why enforcement would have refused it unread. Shadow mode forwards it as a stream, and decides nothing more. */
  readonly unread?: Refusal;
  /** Set when a held request is decided again. The hold lists only the approvals that are still valid. */
  readonly hold?: Hold;
  /** An Airlock attestation was spent on this request earlier, so it needs no other. */
  readonly airlocked?: boolean;
  /** It was counted toward its budgets earlier, so they no longer apply to it. */
  readonly charged?: boolean;
}

export interface Identity extends Readonly<Caller> {
  /** Absent when the caller is hypothetical, as in advice and the policy tools. */
  readonly signer?: Signer;
  /** Absent unless the request arrived with it just now. */
  readonly proof?: Proof;
  /** When the bearer token that the request arrived with ends. */
  readonly expiresAt?: number;
  /** What the commit must spend. Until it has, the request may be a replay, and is not counted toward a rate limit. */
  readonly unspent?: { readonly proof?: ReplayKey; readonly challenge?: ReplayKey };
}

/** The caller is known. A request to an open route may have no identity. */
export interface ProvenRequest extends ReceivedRequest {
  readonly identity: Identity | undefined;
}

export interface Action extends Readonly<Omit<ActionInput, 'hasShortForm' | 'findings' | 'airlocked' | 'approved'>> {
  /** The short forms that cover the call. They apply on top of the intent's own rules. */
  readonly shortForms?: readonly RuleSet[];
  /** In place of the intent's rules and the short forms, where only a part of the request is known. */
  readonly ruleSets?: readonly RuleSet[];
  /** The part of the request that asks for this action, such as `tools/call:refund`. */
  readonly operation?: string;
}

export interface Classification {
  /** The first is what the request asks for. Any others are what it does as well, and each must be admitted. */
  readonly actions: readonly [Action, ...Action[]];
  /** An operation that the request does as well, and that has no action. */
  readonly operationWithoutAction?: string;
  readonly call: Call;
  /** What rules read of the request. `any` asks about any request, and leaves out the rules that read one. */
  readonly values?: RequestValues | 'any';
  /** Why rules cannot be sure to read what the agent would. */
  readonly unreadable?: Refusal;
  readonly recipient: Name;
  readonly route?: Route;
  /** Where the request is to go, if that is not the agent. */
  readonly destination?: { readonly baseUrl: string; readonly target: string; readonly isPeer: boolean };
}

/** What the request would do is known. */
export interface ClassifiedRequest extends ProvenRequest, Classification {
  /** Shadow mode applies: the request is forwarded even if it would have been held or refused. */
  readonly shadowed: boolean;
}

/** The policy has decided. Nothing is stored yet. */
export interface EvaluatedRequest extends ClassifiedRequest {
  readonly evaluation: EvaluationResult;
  /** One for each action, in their order. Absent if the config has no rules. */
  readonly rulings: readonly (ActionRuling | undefined)[] | undefined;
  /** The unspent attestation that the evaluation counted on. */
  readonly airlock: AirlockDocument | undefined;
  /** Set when the verdict is a rejection. */
  readonly refusal: Refusal | undefined;
}

/** A request with the results of as many stages as it has passed. */
export type RequestSoFar = ReceivedRequest & Partial<EvaluatedRequest>;

/** A stage before the evaluation refused the request. */
export type RefusedRequest = RequestSoFar & { readonly refusal: Refusal; readonly evaluation?: undefined };

export type Assessment = EvaluatedRequest | RefusedRequest;

/** Builds a request that did not arrive on a socket: a stored one, or a hypothetical one. Throws for a bad target. */
export function offlineRequest(
  snapshot: Snapshot,
  { method, target, headers = [], body, sha256, service }: OfflineParts,
): ReceivedRequest {
  const digested = body && { bytes: body, sha256: sha256 ?? sha256Hex(body) };
  return {
    snapshot,
    service,
    target: parseTarget(target, { separators: true }),
    peer: { address: '', encrypted: false },
    http: {
      method,
      target,
      origin: '',
      headers: headerFields(headers),
      body: digested,
      hasBody: Boolean(body?.length),
    },
  };
}

interface OfflineParts {
  method: string;
  target: string;
  /** Alternating names and values. */
  headers?: readonly string[];
  body?: Buffer;
  sha256?: string;
  service?: string;
}

/** A copy of a request with a stage's results added. On Node.js 20 a spread that adds keys is several times slower. */
export function withResults<Before extends object, Results extends object>(
  request: Before,
  results: Results,
): Before & Results {
  return Object.assign({}, request, results);
}

/** The same request as it was received, to be decided again under `snapshot`. */
export function receivedAgain(request: RequestSoFar, snapshot: Snapshot): ReceivedRequest {
  const { http, target, peer, hold, service } = request;
  return { snapshot, http, target, peer, hold, service };
}

/** The identity once its proof has been spent. */
export function withProofSpent(identity: Identity | undefined): Identity | undefined {
  return identity && { ...identity, unspent: undefined };
}

/** The action that a response or a receipt names: the one whose verdict decided, or else the first. */
export function decidingAction({ actions, evaluation }: RequestSoFar): Action | undefined {
  return actions?.[evaluation?.decidingIndex ?? 0];
}

export function decidingRuling({
  rulings,
  evaluation,
}: Pick<RequestSoFar, 'rulings' | 'evaluation'>): ActionRuling | undefined {
  return rulings?.[evaluation?.decidingIndex ?? 0];
}

/** Before the evaluation no evidence has been loaded, so the posture is what the proof alone shows. */
export function postureOfRequest({ identity, evaluation, snapshot }: RequestSoFar): Posture {
  if (!identity) return DARK;
  return evaluation?.verdict.posture ?? derivePosture(identity, undefined, NO_FACTS, snapshot.settings.audit, 0);
}
