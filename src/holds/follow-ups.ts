import { agentHeaders } from '../admission/agent-headers.js';
import type { RequestSoFar } from '../admission/request.js';
import { newId } from '../core/ids.js';
import type { ChangeContext } from '../receipts/committer.js';
import { type Hold, NEVER_DUE } from '../store/hold.js';
import { insertWithinCaps } from './caps.js';
import { followUpKey } from './new-hold.js';
import type { HoldSteps } from './steps.js';

/** As many as MCP's official clients make. A tool may act before it asks, so one approval must not run it without end. */
const MAX_FOLLOW_UPS = 10;

/** Stores a released copy of the hold whose pass `request` has used. Like any pass, it is decided again when it is used. */
export async function storeFollowUpPass(
  context: ChangeContext,
  steps: HoldSteps,
  request: RequestSoFar,
  digest: string,
): Promise<void> {
  const { hold: used, http, target, snapshot } = request;
  if (!used?.pass || !http.body) throw new Error('only a call that has used a pass can have a follow-up');
  const follows = { hold: used.follows?.hold ?? used.id, round: (used.follows?.round ?? 0) + 1 };
  if (follows.round > MAX_FOLLOW_UPS) return;
  const [now, headers] = [Date.now(), agentHeaders(request)];
  const hold: Hold = {
    ...used,
    id: newId('h'),
    status: 'held',
    version: 1,
    follows,
    steps: undefined,
    finished: undefined,
    repeatKey: followUpKey(request, digest),
    reason: `The server asked for input on the call of hold ${follows.hold}, so its follow-up may pass once.`,
    bodySha256: http.body.sha256,
    bytes: http.body.bytes.length + target.raw.length + headers.join('').length,
    createdAt: now,
    expiresAt: now + used.pass.lifetime,
    // An attestation is for one body, and the follow-up has another.
    airlockedBy: undefined,
  };
  const heldRequest = { target: target.raw, headers, body: http.body.bytes };
  await insertWithinCaps(context.transaction, hold, heldRequest, snapshot.config.limits);
  await steps.updateIn(context, hold.id, () => ({ status: 'released', dueAt: NEVER_DUE }));
}
