import type { Rejection } from '../../client/errors.js';
import { type HoldState, waitForHold } from '../../client/holds.js';
import { type Outcome, outcomeOf } from '../../client/transport.js';
import { explainPosture } from '../../core/posture-meaning.js';
import type { RefusalCode } from '../../core/refusal.js';
import type { HoldView } from '../../holds/views.js';
import type { Need } from '../../policy/verdict.js';
import { portableEd25519 } from '../../proof/ed25519.js';
import { signRequest } from '../../proof/sign-request.js';
import type { Receipt } from '../../receipts/receipt.js';
import { chainsInFolder, type ChainSource, receiptsFolder } from '../../receipts/segments.js';
import { parseReceipt } from '../../receipts/verify.js';
import type { DemoEnvironment, Participant } from './environment.js';

export interface Scenario {
  title: string;
  run(demo: DemoEnvironment): Promise<void>;
}

export const PUSH_PATH = '/api/ipoll/push';

export function expectSame(what: string, found: unknown, wanted: unknown): void {
  const [one, other] = [JSON.stringify(found), JSON.stringify(wanted)];
  if (one !== other) throw new Error(`${what} should be ${other}, but is ${one}`);
}

export function expectDeliveries({ agent }: DemoEnvironment, content: string, count: number): void {
  const found = agent.messages.filter((message) => message.content === content).length;
  expectSame(`the number of times the agent got "${content}"`, found, count);
}

/** Returns the approver's name, as the hold records it. */
export async function approve(demo: DemoEnvironment, approver: Participant, id: string): Promise<string | undefined> {
  return (await demo.transports[approver].call<HoldView>('POST', `/admin/holds/${id}/approve`)).approvals[0]?.by;
}

export function messageFrom({ keys }: DemoEnvironment, sender: Participant, type: string, content: string): object {
  return { from_agent: keys[sender].name, to_agent: keys.worker.name, poll_type: type, content };
}

export function push(demo: DemoEnvironment, sender: Participant, type: string, content: string): Promise<Outcome> {
  return demo.transports[sender].exchange('POST', PUSH_PATH, messageFrom(demo, sender, type, content));
}

/** Signs a PUSH once, and returns a function that sends those same bytes. `tag` binds the signature to a gateway. */
export function presignPush(
  demo: DemoEnvironment,
  sender: Participant,
  content: string,
  tag?: string,
): () => Promise<Outcome> {
  const { name, seed } = demo.keys[sender];
  const body = Buffer.from(JSON.stringify(messageFrom(demo, sender, 'PUSH', content)));
  const request = { method: 'POST', target: PUSH_PATH, body, tag };
  const headers = signRequest(name, portableEd25519.signer(Buffer.from(seed)), request);
  return async () => outcomeOf(await fetch(demo.gateway.url + PUSH_PATH, { method: 'POST', headers, body }));
}

export function chainsOf({ gateway }: DemoEnvironment): ChainSource[] {
  return chainsInFolder(receiptsFolder(gateway.services.config.current.stateFolder));
}

export async function lastReceipt(demo: DemoEnvironment, matches: (receipt: Receipt) => boolean): Promise<Receipt> {
  let last: Receipt | undefined;
  for (const chain of chainsOf(demo)) {
    for await (const { text } of chain.lines()) {
      const receipt = parseReceipt(text);
      if (receipt && matches(receipt)) last = receipt;
    }
  }
  if (!last) throw new Error('a step left no receipt');
  return last;
}

function line(outcome: string, posture: string | undefined, floor: string | undefined, reason: string): string {
  return `  ${outcome.padEnd(9)}  posture ${posture}  floor ${floor}  ${reason}`;
}

function explainRoute({ posture, timing_waived }: Receipt): string {
  const route = posture && explainPosture(posture).at(-1);
  return `M${route?.digit}: ${route?.meaning}${timing_waived ? '; timing is waived' : ''}.`;
}

/** An admitted request gets the agent's own response, so the floor and the reason are read from its receipt. */
export async function reportAdmitted(demo: DemoEnvironment, outcome: Outcome, explain = explainRoute): Promise<void> {
  expectSame('the answer', [outcome.decision, outcome.status], ['admit', 200]);
  const receipt = await lastReceipt(demo, ({ decision }) => decision === 'admit');
  expectSame("the receipt's posture", receipt.posture, outcome.posture);
  demo.print(line('admitted', receipt.posture, receipt.floor, explain(receipt)));
}

/** An unproven caller is not told the floor, so that of a PUSH is read from the policy in force. */
export function reportRejected(demo: DemoEnvironment, outcome: Outcome, code: RefusalCode): void {
  const body = outcome.body as Rejection;
  expectSame('the answer', [outcome.decision, body.code], ['reject', code]);
  const floor = body.required_posture ?? demo.gateway.services.config.current.intents.get('ipoll_push')?.floor;
  demo.print(line('rejected', body.route_posture, floor, `${body.code}: ${body.reason}`));
}

export function reportHeld(demo: DemoEnvironment, outcome: Outcome, needs: Need[]): HoldState {
  const hold = outcome.body as HoldState;
  expectSame('the answer', [outcome.decision, hold.needs], ['hold', needs]);
  demo.print(line('held', hold.route_posture, hold.required_posture, hold.reason));
  return hold;
}

export async function reportDelivered(
  demo: DemoEnvironment,
  sender: Participant,
  id: string,
  cause: string,
): Promise<void> {
  const hold = await waitForHold(demo.transports[sender], id, { timeout: 30 });
  expectSame('the hold', [hold.status, hold.response?.status], ['delivered', 200]);
  await lastReceipt(demo, (receipt) => receipt.event === 'hold' && receipt.hold === id);
  const reason = `${cause}, and the agent answered ${hold.response?.status}.`;
  demo.print(line('delivered', hold.route_posture, hold.required_posture, reason));
}
