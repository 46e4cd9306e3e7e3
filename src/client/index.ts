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
  shortAxes,
} from '../core/posture.js';
export type { RefusalCode } from '../core/refusal.js';
export { type KeyPair, parseKeyFile, readKeyFile, writeKeyFile } from '../proof/key-file.js';
export { parsePublicKey, type PublicKey } from '../proof/keys.js';
export { ConnectionError, GatewayError, type Rejection } from './errors.js';
export { type HoldState, isPending, readHold, waitForHold } from './holds.js';
export { generateKeyPair } from './keys.js';
export { signingFetch, type SigningOptions } from './signing-fetch.js';
export { type Outcome, Transport, type TransportOptions } from './transport.js';
