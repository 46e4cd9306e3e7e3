// CEL has no limit on cost, and is lenient where a gateway must not be: `"5" == 5` is false, and `double("NaN")` is a
// number that is not above any limit. So an expression runs with calls to the guards of this file written into it.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { ExpressionError } from '../policy/expression.js';
import type { CostMeter } from './cost.js';

export const LOOPS: readonly string[] = ['all', 'exists', 'exists_one', 'map', 'filter'];

const MAX_SHORT_LENGTH = 64;
const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;

/** The guards for the arguments of functions that take more than linear time, or that accept too much. */
const GUARD_OF_ARGUMENTS = new Map([
  ...['double', 'int', 'uint'].map((name) => [name, 'guard_number'] as const),
  ...['duration', 'timestamp', 'lastIndexOf', 'join'].map((name) => [name, 'guard_short'] as const),
]);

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
    });
}

/** Writes expressions out again. Outside a loop every operation runs once, so only inside one are operands counted. */
class GuardWriter {
  constructor(private readonly isInLoop: boolean) {}

  /** With parentheses wherever precedence could matter. */
  write(node: ASTNode): string {
    switch (node.op) {
      case 'value':
        return `(${node.input.slice(node.start, node.end)})`;
      case 'id':
        return node.args;
      case '.':
        return `${this.write(node.args[0])}.${node.args[1]}`;
      case '[]':
        return `${this.write(node.args[0])}[${this.write(node.args[1])}]`;
      case 'list':
        return `[${this.list(node.args)}]`;
      case 'map':
        return `{${node.args.map(([key, value]) => `${this.write(key)}: ${this.write(value)}`).join(', ')}}`;
      case 'call':
        return node.args[0] === 'has' ? `has(${this.list(node.args[1])})` : this.call(...node.args);
      case 'rcall':
        return this.methodCall(...node.args);
      case '!_':
      case '-_':
        return `(${node.op.charAt(0)}${this.write(node.args)})`;
      case '?:':
        return `(${this.write(node.args[0])} ? ${this.write(node.args[1])} : ${this.write(node.args[2])})`;
      case '&&':
      case '||':
        return `(${this.write(node.args[0])} ${node.op} ${this.write(node.args[1])})`;
      case '==':
      case '!=':
      case 'in': {
        const [left, right] = node.args.map((side) => this.operand(side));
        return `(${node.op === 'in' ? 'guard_in' : 'guard_equal'}(${left}, ${right}) ${node.op} ${right})`;
      }
      default:
        return `(${node.args.map((side) => this.operand(side as ASTNode)).join(` ${node.op} `)})`;
    }
  }

  private list(nodes: readonly ASTNode[]): string {
    return nodes.map((node) => this.write(node)).join(', ');
  }

  private operand(node: ASTNode, guard = this.isInLoop && node.op !== 'value' ? 'guard_cost' : ''): string {
    return `${guard}(${this.write(node)})`;
  }

  private call(name: string, operands: readonly ASTNode[]): string {
    return `${name === 'size' ? 'quick_size' : name}(${operands.map((node) => this.operand(node, GUARD_OF_ARGUMENTS.get(name))).join(', ')})`;
  }

  private methodCall(name: string, receiver: ASTNode, operands: readonly ASTNode[]): string {
    if (name === 'matches' || name === 'size') return this.call(name, [receiver, ...operands]);
    if (name === 'bind') return `${this.write(receiver)}.bind(${this.list(operands)})`;
    if (!LOOPS.includes(name)) return `${this.operand(receiver)}.${this.call(name, operands)}`;
    return `${this.operand(receiver, 'guard_loop')}.${name}(${new GuardWriter(true).list(operands)})`;
  }
}

export function withGuards(expression: ASTNode): string {
  return new GuardWriter(false).write(expression);
}
