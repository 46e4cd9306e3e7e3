export { InputError } from '../core/input-error.js';
export { type Name, parseName } from '../core/names.js';
export { type DigitMeaning, explainPosture } from '../core/posture-meaning.js';
export {
  type Axis,
  type Band,
  bandOf,
  composePostures,
  DARK,
  type Digits,
  digitsOf,
  legacyLabelOf,
  meetsFloor,
  parseFloor,
  parsePosture,
  type Posture,
  axesBelowFloor,
} from '../core/posture.js';
export type { RefusalCode } from '../core/refusal.js';
export type { Advice, CheckAnswer, PermissionsAnswer, ResolveAnswer, ResolvedRecord } from '../policy/advice.js';
export type { Decision, Gap, Need } from '../policy/verdict.js';
export type { IdentityDocument } from '../proof/identity-document.js';
export { type ClaimState, Claims, type VerificationChannel } from './claims.js';
export { Client, type ClientOptions } from './client.js';
export { Ains, type CheckOptions, Cortex } from './cortex.js';
export {
  airlockAttestation,
  type Attestation,
  cosignRelation,
  identityDocument,
  laneAttestation,
  type Lifetime,
  type RelationDocument,
  signedRelation,
  type Succession,
  successionProof,
} from './documents.js';
export { ConnectionError, GatewayError, PermissionDenied, type Rejection, type SdkError, StillHeld } from './errors.js';
export { type AcceptedDocument, Evidence } from './evidence.js';
export { Holds, type HoldState, isPending, readHold, waitForHold } from './holds.js';
export { type Delivery, IPoll, type Message, type PollType, type PullOptions, type SendOptions } from './ipoll.js';
export {
  generateKeyPair,
  type KeyPair,
  parseKeyFile,
  parsePublicKey,
  type PublicKey,
  readKeyFile,
  writeKeyFile,
} from './key-pairs.js';
export type { WaitOptions } from './polling.js';
export { signingFetch, type SigningOptions } from './signing-fetch.js';
export { type Proposal, type ProposalOptions, Snaft } from './snaft.js';
export { Connection, type ConnectionOptions, type Outcome, Transport, type TransportOptions } from './transport.js';
