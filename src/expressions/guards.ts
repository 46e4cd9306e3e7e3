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

function requireThat(holds: boolean, problem: string): true {
  if (!holds) throw new ExpressionError(problem);
  return true;
}

export const WRONG_TYPE = 'a value has the wrong type';

export function registerGuards(environment: Environment, meter: CostMeter): Environment {
  return environment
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
    .registerFunction('guard_equal(dyn, dyn): bool', (one: unknown, other: unknown) =>
      requireThat(areComparable(one, other), WRONG_TYPE),
    )
    .registerFunction('guard_in(dyn, dyn): bool', (value: unknown, among: unknown) => {
      const items: unknown[] = Array.isArray(among) ? among : [];
      return requireThat(items.length === 0 || items.some((item) => areComparable(value, item)), WRONG_TYPE);
    });
}

const writtenText = ({ input, start, end }: ASTNode): string => input.slice(start, end);

function operand(node: ASTNode, guard = 'guard_cost'): string {
  return node.op === 'value' && guard === 'guard_cost' ? writtenText(node) : `${guard}(${withGuards(node)})`;
}

function call(name: string, operands: readonly ASTNode[]): string {
  return `${name}(${operands.map((node) => operand(node, GUARD_OF_ARGUMENTS.get(name))).join(', ')})`;
}

function methodCall(name: string, receiver: ASTNode, operands: readonly ASTNode[]): string {
  if (name === 'matches') return call(name, [receiver, ...operands]);
  // The first argument of a macro is the name of its variable.
  const macro = (): string => `${name}(${operands.map(withGuards).join(', ')})`;
  if (name === 'bind') return `${withGuards(receiver)}.${macro()}`;
  if (LOOPS.includes(name)) return `${operand(receiver, 'guard_loop')}.${macro()}`;
  return `${operand(receiver)}.${call(name, operands)}`;
}

/** The expression's text, with guards, and with parentheses wherever precedence could matter. */
export function withGuards(node: ASTNode): string {
  switch (node.op) {
    case 'value':
      return `(${writtenText(node)})`;
    case 'id':
      return node.args;
    case '.':
      return `${withGuards(node.args[0])}.${node.args[1]}`;
    case '[]':
      return `${withGuards(node.args[0])}[${withGuards(node.args[1])}]`;
    case 'list':
      return `[${node.args.map(withGuards).join(', ')}]`;
    case 'map':
      return `{${node.args.map(([key, value]) => `${withGuards(key)}: ${withGuards(value)}`).join(', ')}}`;
    case 'call':
      return node.args[0] === 'has' ? `has(${node.args[1].map(withGuards).join()})` : call(...node.args);
    case 'rcall':
      return methodCall(...node.args);
    case '!_':
    case '-_':
      return `(${node.op.charAt(0)}${withGuards(node.args)})`;
    case '?:':
      return `(${withGuards(node.args[0])} ? ${withGuards(node.args[1])} : ${withGuards(node.args[2])})`;
    case '&&':
    case '||':
      return `(${node.args.map(withGuards).join(` ${node.op} `)})`;
    case '==':
    case '!=':
    case 'in': {
      const [left, right] = node.args.map((side) => operand(side));
      const guard = node.op === 'in' ? 'guard_in' : 'guard_equal';
      return `(${guard}(${left}, ${right}) ? ${left} ${node.op} ${right} : false)`;
    }
    default:
      return `(${node.args.map((side) => operand(side as ASTNode)).join(` ${node.op} `)})`;
  }
}
