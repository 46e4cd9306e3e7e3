import { CHANNELS } from './channels.js';
import { AIRLOCKS, DOCUMENTS } from './documents/records.js';
import type { EvidenceKind } from './kind.js';
import { OVERRIDES, SCORES } from './owner-settings.js';
import { PASSKEYS } from './passkeys.js';
import { GRANTS, RELATION_SETTINGS } from './relations.js';
import { SIGN_INS } from './sign-ins.js';

/** Records of these kinds are loaded for decisions, and ended once they are invalid. */
export const EVIDENCE_KINDS: readonly EvidenceKind<unknown>[] = [
  RELATION_SETTINGS,
  GRANTS,
  CHANNELS,
  DOCUMENTS,
  AIRLOCKS,
  SCORES,
  OVERRIDES,
  SIGN_INS,
  PASSKEYS,
];
