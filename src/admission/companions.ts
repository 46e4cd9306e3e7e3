import type { Snapshot } from '../config/snapshot.js';
import { Refusal } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { classesOf } from '../policy/decide.js';
import type { Committer } from '../receipts/committer.js';
import { quotasOf, refusalFor } from './charges.js';
import { type Classified, noEntry, questionOf } from './classify.js';
import type { Judge } from './judge.js';
import { decisionReceipt, type Petition } from './petition.js';
import { isShadowed } from './shadow.js';

/** One for each further action that the call carries out, or the refusal for an operation that has none. */
function companionsOf(snapshot: Snapshot, { classified, inbound }: Petition): (Classified | Refusal)[] {
  if (!classified?.call.additionalOperations) return [];
  const route = snapshot.routes.match(inbound.request.method, inbound.target.segments)?.entry;
  const byAction = new Map<string | undefined, Classified | Refusal>();
  for (const operation of classified.call.additionalOperations) {
    const intent = snapshot.intents.get(route?.actionFor(operation) ?? '');
    if (intent?.action === classified.intent.action || byAction.has(intent?.action)) continue;
    const companion = intent && { ...classified, intent, call: { operation }, holdable: false };
    byAction.set(intent?.action, companion ?? noEntry(operation));
  }
  return [...byAction.values()];
}

/**
 * The further actions of one call, as when an A2A send also registers a push address. Each must be admitted by itself.
 * None is ever held, because an approval covers one action.
 */
export class Companions {
  constructor(
    private readonly judge: Judge,
    private readonly committer: Committer,
  ) {}

  /** Each with its verdict, or with the refusal for an operation that has no action. None for a call that is refused. */
  async assess(snapshot: Snapshot, petition: Petition): Promise<Petition[]> {
    const companions = companionsOf(snapshot, petition);
    for (const companion of companions) {
      if (!(companion instanceof Refusal))
        petition.shadowed &&= isShadowed(snapshot, classesOf(companion.intent, undefined));
    }
    const assessed: Petition[] = [];
    for (const classified of petition.refusal ? [] : companions) {
      if (classified instanceof Refusal) return [...assessed, { ...petition, refusal: classified }];
      const question = questionOf(classified, petition.caller);
      assessed.push({ ...petition, classified, question, judgement: await this.judge.judge(snapshot, question) });
    }
    return assessed;
  }

  /** Gives their verdicts. One that is refused becomes what the petition is about, and its refusal is thrown. */
  async require(snapshot: Snapshot, petition: Petition): Promise<Petition[]> {
    const companions = await this.assess(snapshot, petition);
    if (petition.refusal) throw petition.refusal;
    for (const { refusal, classified, question, judgement } of companions) {
      if (refusal) throw refusal;
      const { decision, code = 'below_floor', reason } = judgement?.verdict ?? {};
      if (decision === 'admit') continue;
      Object.assign(petition, { classified, question, judgement });
      const what = quoted(classified?.call.operation ?? '');
      throw new Refusal(code, `This call also does ${what}. ${reason} Leave that out, and ask for it separately.`);
    }
    return companions;
  }

  /** Counts each toward its rate limit. The call's proof must have been spent. */
  async charge(snapshot: Snapshot, companions: readonly Petition[]): Promise<void> {
    const quotas = quotasOf(companions);
    const denial = quotas && (await this.committer.settle(snapshot, { quotas })).denial;
    if (denial) throw refusalFor(denial, companions);
  }

  async record(companions: readonly Petition[]): Promise<void> {
    for (const companion of companions)
      if (companion.proof) await this.committer.record(decisionReceipt(companion, 'admit'));
  }
}
