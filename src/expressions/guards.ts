// CEL has no limit on cost, and is lenient where a gateway must not be: `"5" == 5` is false, and `double("NaN")` is a
// number that is not above any limit. So an expression runs with calls to the guards of this file written into it.
import type { Environment } from '@marcbachmann/cel-js';
import { ExpressionError } from '../policy/expression.js';
import type { CostMeter } from './cost.js';
import { holdsLeniently } from './lenient-path.js';

const MAX_SHORT_LENGTH = 64;
const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return 'list';
  return typeof value === 'bigint' ? 'number' : typeof value;
}

function areComparable(one: unknown, other: unknown): boolean {
  return one === null || other === null || kindOf(one) === kindOf(other);
}

function requireThat(holds: boolean, problem: string): void {
  if (!holds) throw new ExpressionError(problem);
}

export const WRONG_TYPE = 'a value has the wrong type';

const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

/** CEL's `size`. The library's own walks through a text character by character, which costs more than the rest of a rule. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.replace(SURROGATE_PAIR, '_').length;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  if (value instanceof Map) return value.size;
  requireThat(
    typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype,
    WRONG_TYPE,
  );
  return Object.keys(value as object).length;
}

export function registerGuards(environment: Environment, meter: CostMeter): Environment {
  return environment
    .registerVariable('trailing_slash', 'bool')
    .registerFunction('quick_size(dyn): int', (value: unknown) => BigInt(sizeOf(value)))
    .registerFunction('guard_cost(dyn): dyn', (value: unknown) => (meter.addValue(value), value))
    .registerFunction('guard_loop(dyn): dyn', (value: unknown) => (meter.addLoop(value), value))
    .registerFunction('guard_short(dyn): dyn', (value: unknown) => {
      requireThat(typeof value !== 'string' || value.length <= MAX_SHORT_LENGTH, 'a value is too long');
      return value;
    })
    .registerFunction('guard_number(dyn): dyn', (value: unknown) => {
      if (typeof value === 'string')
        requireThat(value.length <= MAX_SHORT_LENGTH && DECIMAL.test(value), 'a value is not a plain decimal number');
      return value;
    })
    .registerFunction('guard_equal(dyn, dyn): dyn', (value: unknown, other: unknown) => {
      requireThat(areComparable(value, other), WRONG_TYPE);
      return value;
    })
    .registerFunction('guard_in(dyn, dyn): dyn', (value: unknown, among: unknown) => {
      const items: unknown[] = Array.isArray(among) ? among : [];
      requireThat(items.length === 0 || items.some((item) => areComparable(value, item)), WRONG_TYPE);
      return value;
    })
    .registerFunction(
      'guard_path(bool, string, dyn, dyn, bool): bool',
      (holds: boolean, comparison: string, one: unknown, other: unknown, trailingSlash: boolean) => {
        requireThat(
          holds || !holdsLeniently(comparison, [one, other], trailingSlash, meter),
          'a server could read the path in another way',
        );
        return holds;
      },
    );
}
