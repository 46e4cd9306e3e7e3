import { PathIndex } from '../../../protocols/path-index.js';
import type { PartsOf } from '../../endpoint.js';
import { ACTIVITY_ENDPOINT } from './activity.js';
import { ACTOR_ENDPOINTS } from './actors.js';
import { type AdminEndpoint, withQueryCheck } from './admin-endpoint.js';
import { BUDGETS_ENDPOINT } from './budgets.js';
import { CLAIM_ENDPOINTS } from './claims.js';
import { DOCUMENT_ENDPOINTS } from './documents.js';
import { HOLD_DECISION_ENDPOINTS } from './hold-decisions.js';
import { HOLD_ENDPOINTS } from './holds.js';
import { INBOX_ENDPOINT } from './inbox.js';
import { ME_ENDPOINT } from './me.js';
import { OWNER_ENDPOINTS } from './owners.js';
import { PASSKEY_ENDPOINTS } from './passkeys.js';
import { RECEIPTS_ENDPOINT } from './receipts.js';
import { RELATION_ENDPOINTS } from './relations.js';
import { RELOAD_ENDPOINT } from './reload.js';
import { REVOCATION_ENDPOINTS } from './revocations.js';
import { SIGN_IN_ENDPOINTS } from './sign-in.js';
import { SNAFT_ENDPOINTS } from './snaft.js';
import { TOOL_ENDPOINTS } from './tools.js';
import { TRAFFIC_ENDPOINT } from './traffic.js';

const ALL = [
  ...HOLD_ENDPOINTS,
  ...HOLD_DECISION_ENDPOINTS,
  ...SNAFT_ENDPOINTS,
  ...RELATION_ENDPOINTS,
  ...REVOCATION_ENDPOINTS,
  ...DOCUMENT_ENDPOINTS,
  ...CLAIM_ENDPOINTS,
  ...TOOL_ENDPOINTS,
  ...OWNER_ENDPOINTS,
  ...SIGN_IN_ENDPOINTS,
  ...PASSKEY_ENDPOINTS,
  ...ACTOR_ENDPOINTS,
  INBOX_ENDPOINT,
  ACTIVITY_ENDPOINT,
  RECEIPTS_ENDPOINT,
  BUDGETS_ENDPOINT,
  ME_ENDPOINT,
  RELOAD_ENDPOINT,
  TRAFFIC_ENDPOINT,
];

export type EndpointParts = PartsOf<typeof ALL>;

export const ADMIN_ENDPOINTS = new PathIndex<AdminEndpoint<EndpointParts>>(ALL.map(withQueryCheck<EndpointParts>));
