/** What an expression can read. A variable that is not known is absent, and reading it is an error. */
export interface Variables {
  /** Objects are Maps, so that no key of the caller's means anything to JavaScript. */
  args?: unknown;
  /** Empty for a caller without a proof. */
  actor: string;
  /** Empty for an actor without an owner. */
  owner: string;
  action: string;
  method?: string;
  /** Percent-decoded. An expression sees it without a trailing slash. */
  path?: string;
  params?: ReadonlyMap<string, string>;
  query?: ReadonlyMap<string, string>;
  now: Date;
}

/** Stands for every item of a list and every value of a map. */
export const EACH = Symbol('each');

/** A variable and the keys below it: `args.items[0].price` is `['args', 'items', EACH, 'price']`. */
export type ValuePath = readonly [variable: keyof Variables, ...keys: (string | typeof EACH)[]];

/** Why an expression has no value for a request. The message is a clause without any of the caller's text. */
export class ExpressionError extends Error {}

/** A CEL expression that has been checked. */
export interface Expression {
  text: string;
  /** Every value that it may read. */
  reads: readonly ValuePath[];
  /** Returns an `ExpressionError` in place of throwing it. */
  evaluate(variables: Variables): unknown;
}

export function readsAny({ reads }: Pick<Expression, 'reads'>, variables: readonly (keyof Variables)[]): boolean {
  return reads.some(([variable]) => variables.includes(variable));
}
