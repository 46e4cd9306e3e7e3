import type { Rejection } from '../../client/errors.js';
import { type HoldState, waitForHold } from '../../client/holds.js';
import { type Outcome, outcomeOf } from '../../client/transport.js';
import { explainPosture } from '../../core/posture-meaning.js';
import type { RefusalCode } from '../../core/refusal.js';
import type { Need } from '../../policy/verdict.js';
import { portableEd25519 } from '../../proof/ed25519.js';
import { signRequest } from '../../proof/sign-request.js';
import type { Receipt } from '../../receipts/receipt.js';
import { chainsInFolder, type ChainSource, receiptsFolder } from '../../receipts/segments.js';
import { parseReceipt } from '../../receipts/verify.js';
import type { Player, Stage } from './stage.js';

export interface Chapter {
  title: string;
  play(stage: Stage): Promise<void>;
}

export const PUSH = '/api/ipoll/push';

export function expectSame(what: string, found: unknown, wanted: unknown): void {
  const [one, other] = [JSON.stringify(found), JSON.stringify(wanted)];
  if (one !== other) throw new Error(`${what} should be ${other}, but is ${one}`);
}

export function expectDeliveries({ agent }: Stage, content: string, count: number): void {
  const found = agent.messages.filter((message) => message.content === content).length;
  expectSame(`the number of times the agent got "${content}"`, found, count);
}

export function messageFrom({ keys }: Stage, player: Player, type: string, content: string): object {
  return { from_agent: keys[player].name, to_agent: keys.worker.name, poll_type: type, content };
}

export function push(stage: Stage, player: Player, type: string, content: string): Promise<Outcome> {
  return stage.as[player].exchange('POST', PUSH, messageFrom(stage, player, type, content));
}

/** Signs a PUSH once, and returns a function that sends those same bytes. `tag` binds the signature to a gateway. */
export function presignPush(stage: Stage, sender: Player, content: string, tag?: string): () => Promise<Outcome> {
  const { name, seed } = stage.keys[sender];
  const body = Buffer.from(JSON.stringify(messageFrom(stage, sender, 'PUSH', content)));
  const request = { method: 'POST', target: PUSH, body, tag };
  const headers = signRequest(name, portableEd25519.signer(Buffer.from(seed)), request);
  return async () => outcomeOf(await fetch(stage.gateway.url + PUSH, { method: 'POST', headers, body }));
}

export function chainsOf({ gateway }: Stage): ChainSource[] {
  return chainsInFolder(receiptsFolder(gateway.services.config.current.stateFolder));
}

async function lastReceipt(stage: Stage, matches: (receipt: Receipt) => boolean): Promise<Receipt> {
  let last: Receipt | undefined;
  for (const chain of chainsOf(stage)) {
    for await (const { text } of chain.lines()) {
      const receipt = parseReceipt(text);
      if (receipt && matches(receipt)) last = receipt;
    }
  }
  if (!last) throw new Error('a step left no receipt');
  return last;
}

function tell(
  { say }: Stage,
  outcome: string,
  posture: string | undefined,
  floor: string | undefined,
  reason: string,
): void {
  say(`  ${outcome.padEnd(9)}  posture ${posture}  floor ${floor}  ${reason}`);
}

function explainRoute({ posture, timing_waived }: Receipt): string {
  const route = posture && explainPosture(posture).at(-1);
  return `M${route?.digit}: ${route?.meaning}${timing_waived ? '; timing is waived' : ''}.`;
}

/** An admitted request gets the agent's own answer, so the floor and the reason are read from its receipt. */
export async function tellAdmitted(stage: Stage, outcome: Outcome, explain = explainRoute): Promise<void> {
  expectSame('the answer', [outcome.decision, outcome.status], ['admit', 200]);
  const receipt = await lastReceipt(stage, ({ decision }) => decision === 'admit');
  expectSame("the receipt's posture", receipt.posture, outcome.posture);
  tell(stage, 'admitted', receipt.posture, receipt.floor, explain(receipt));
}

/** An unproven caller is not told the floor, so that one is read from the policy in force. */
export function tellRejected(stage: Stage, outcome: Outcome, action: string, code: RefusalCode): void {
  const body = outcome.body as Rejection;
  expectSame('the answer', [outcome.decision, body.code], ['reject', code]);
  const floor = body.required_posture ?? stage.gateway.services.config.current.intents.get(action)?.floor;
  tell(stage, 'rejected', body.route_posture, floor, `${body.code}: ${body.reason}`);
}

export function tellHeld(stage: Stage, outcome: Outcome, needs: Need[]): HoldState {
  const hold = outcome.body as HoldState;
  expectSame('the answer', [outcome.decision, hold.needs], ['hold', needs]);
  tell(stage, 'held', hold.route_posture, hold.required_posture, hold.reason);
  return hold;
}

export async function tellDelivered(stage: Stage, sender: Player, id: string, cause: string): Promise<void> {
  const hold = await waitForHold(stage.as[sender], id, { timeout: 30 });
  expectSame('the hold', [hold.status, hold.response?.status], ['delivered', 200]);
  await lastReceipt(stage, (receipt) => receipt.event === 'hold' && receipt.hold === id);
  tell(
    stage,
    'delivered',
    hold.route_posture,
    hold.required_posture,
    `${cause}, and the agent answered ${hold.response?.status}.`,
  );
}
