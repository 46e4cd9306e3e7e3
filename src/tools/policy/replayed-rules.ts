import type { Action } from '../../admission/request.js';
import { ruleSetsOf } from '../../admission/routes.js';
import type { Snapshot } from '../../config/snapshot.js';
import { isStricter } from '../../policy/autonomy.js';
import {
  type Budget,
  type Charge,
  chargeFor,
  exceedsLimit,
  NOTHING_SPENT,
  type Spending,
  withCharge,
} from '../../policy/budget.js';
import type { Variables } from '../../policy/expression.js';
import type { Finding, Rule, RuleSet } from '../../policy/rules.js';
import type { Receipt } from '../../receipts/receipt.js';
import type { KeptValues } from './kept-values.js';

/** What the candidate's budgets would have had spent, as the receipts are replayed in order of time. */
export class ReplayedBudgets {
  private readonly spending = new Map<string, Spending>();
  /** Until when a share includes an amount that is not known. */
  private readonly unsureUntil = new Map<string, number>();
  /** Shares in which a decision has changed, or may have, so that what the gateway found no longer holds. */
  private readonly changed = new Set<string>();

  /** Undefined if that cannot be known. */
  exceeds(charge: Charge, now: number): boolean | undefined {
    if (charge.problem || exceedsLimit(charge, this.spending.get(charge.shareId) ?? NOTHING_SPENT, now)) return true;
    return now < (this.unsureUntil.get(charge.shareId) ?? 0) ? undefined : false;
  }

  isAsRecorded(charge: Charge): boolean {
    return !this.changed.has(charge.shareId);
  }

  add(charge: Charge, now: number): void {
    this.spending.set(charge.shareId, withCharge(charge, this.spending.get(charge.shareId) ?? NOTHING_SPENT, now));
  }

  addUnknown(charge: Charge, now: number): void {
    this.unsureUntil.set(charge.shareId, now + charge.budget.periodMilliseconds);
  }

  noteChange(charge: Charge): void {
    this.changed.add(charge.shareId);
  }
}

interface Recorded {
  receipt: Receipt;
  /** The rule sets that gave the receipt its tier. Empty if the config of that time is not at hand. */
  ruleSets: readonly RuleSet[];
  kept: KeptValues;
  variables: Omit<Variables, 'action'>;
}

function alwaysApplying({ name, tier, reason }: Finding): Rule {
  return { name, tier, reason, appliesIf: true, condition: { text: 'true', reads: [], evaluate: () => true } };
}

const isSameBudget = (one: Budget, other: Budget | undefined): boolean =>
  one.name === other?.name && one.tier === other.tier && one.by === other.by && one.sum?.text === other.sum?.text;

/** Works out which of the candidate's rules and budgets apply to a recorded request, as far as its receipt tells. */
export class ReplayedRules {
  /** Those that may or may not apply. */
  readonly unknown: Finding[] = [];
  /** Those of them that are budgets whose sum is known for this request, but not for an earlier one. */
  private readonly uncounted = new Set<Finding>();
  private readonly charges: (Charge & { isKnown: boolean })[] = [];
  private readonly judged: { action: Action; ruleSets: RuleSet[] }[];

  /** `seen` has the rule sets that were judged for the same request already. Those judged here are added. */
  constructor(
    candidate: Snapshot,
    actions: readonly Action[],
    private readonly recorded: Recorded,
    private readonly budgets: ReplayedBudgets,
    seen: Set<RuleSet>,
  ) {
    this.judged = actions.map((action) => {
      const fresh = ruleSetsOf(candidate, action).filter((ruleSet) => !seen.has(ruleSet) && seen.add(ruleSet));
      return { action, ruleSets: fresh.map((ruleSet) => this.judge(ruleSet, action.intent.action)) };
    });
  }

  /** The actions, under the assumption that every unknown rule applies, or that none does. */
  actionsIf(unknownApply: boolean): [Action, ...Action[]] {
    const isKept = ({ name }: Rule): boolean => unknownApply || !this.unknown.some((other) => other.name === name);
    const actions = this.judged.map(({ action, ruleSets }): Action => ({
      ...action,
      ruleSets: ruleSets.map((ruleSet) => ({ ...ruleSet, rules: ruleSet.rules.filter(isKept) })),
    }));
    return actions as [Action, ...Action[]];
  }

  /** A clause that says why the rules and budgets which could change the decision cannot be judged. */
  whyUnknown(): string {
    const deciding = this.unknown.filter(({ tier }) => isStricter(tier, 'act_and_report'));
    const lackingValues = deciding.filter((finding) => !this.uncounted.has(finding));
    const namesOf = (findings: Finding[]): string => findings.map(({ name }) => name).join('; ');
    return lackingValues.length > 0
      ? `the receipts lack values for ${namesOf(lackingValues)}. They were not under show as plain keys, or were absent or too long`
      : `an earlier request could not be judged, so what it used of ${namesOf(deciding)} is not known`;
  }

  /** Counts the request toward its budgets. `forwarded` is undefined if that is not known. */
  spend(forwarded: boolean | undefined, isAsRecorded: boolean): void {
    const now = this.recorded.variables.now.getTime();
    for (const charge of this.charges) {
      if (!isAsRecorded) this.budgets.noteChange(charge);
      if (forwarded && charge.isKnown) this.budgets.add(charge, now);
      else if (forwarded !== false) this.budgets.addUnknown(charge, now);
    }
  }

  private judge(ruleSet: RuleSet, action: string): RuleSet {
    const rules = ruleSet.rules.flatMap((rule) => {
      if (this.recorded.kept.suffice(rule.condition)) return rule;
      const isSame = ({ name, tier }: Rule): boolean => name === rule.name && tier === rule.tier;
      const isUnchanged = this.recorded.ruleSets.some((then) => then.rules.some(isSame));
      return this.standIn(rule, isUnchanged ? this.appliedThen(rule) : undefined);
    });
    const ofBudget = ruleSet.budget ? this.judgeBudget(ruleSet.budget, action) : [];
    return { ...ruleSet, rules: [...rules, ...ofBudget], budget: undefined, show: [] };
  }

  private judgeBudget(budget: Budget, action: string): Rule[] {
    const { kept, variables, ruleSets } = this.recorded;
    const charge = chargeFor(budget, { ...variables, action });
    const isKnown = !budget.sum || kept.suffice(budget.sum);
    this.charges.push({ ...charge, isKnown });
    const isUnchanged = this.budgets.isAsRecorded(charge) && ruleSets.some((then) => isSameBudget(budget, then.budget));
    const recorded = isUnchanged ? this.appliedThen(budget) : undefined;
    const applies = recorded ?? (isKnown ? this.budgets.exceeds(charge, variables.now.getTime()) : undefined);
    if (isKnown && applies === undefined) this.uncounted.add(budget);
    return this.standIn(budget, applies);
  }

  /** A receipt names one rule that applied, and shows that none of a stricter tier did. */
  private appliedThen({ name, tier }: Finding): boolean | undefined {
    const { receipt } = this.recorded;
    if (receipt.rule === name && receipt.tier === tier) return true;
    return isStricter(tier, receipt.tier ?? 'act_and_tell') ? false : undefined;
  }

  private standIn(finding: Finding, applies: boolean | undefined): Rule[] {
    if (applies === undefined) this.unknown.push(finding);
    return applies === false ? [] : [alwaysApplying(finding)];
  }
}
