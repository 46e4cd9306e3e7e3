import type { ASTNode } from '@marcbachmann/cel-js';
import { readsAny } from '../policy/expression.js';
import { COMPARISONS } from './lenient-path.js';
import { LOOPS, readsOf, type Scope } from './reads.js';

/** The guards for the arguments of functions that take more than linear time, or that accept too much. */
const GUARD_OF_ARGUMENTS = new Map([
  ...['double', 'int', 'uint'].map((name) => [name, 'guard_number'] as const),
  ...['duration', 'timestamp', 'lastIndexOf', 'join'].map((name) => [name, 'guard_short'] as const),
]);

/** Writes expressions out again, with calls to the guards. Outside a loop every operation runs once, so only inside one are operands counted. */
class GuardWriter {
  /** In `scope`, a variable that was made from the request's path stands for `path`. */
  constructor(
    private readonly isInLoop: boolean,
    private readonly scope: Scope,
  ) {}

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
        return node.args[0] === 'has'
          ? `has(${this.list(node.args[1])})`
          : this.guardingPath(this.call(...node.args), ...node.args);
      case 'rcall':
        return this.guardingPath(this.methodCall(...node.args), node.args[0], [node.args[1], ...node.args[2]]);
      case '!_':
      case '-_':
        return `(${node.op.charAt(0)}${this.write(node.args)})`;
      case '?:':
        return `(${this.write(node.args[0])} ? ${this.write(node.args[1])} : ${this.write(node.args[2])})`;
      case '&&':
      case '||':
        return `(${this.write(node.args[0])} ${node.op} ${this.write(node.args[1])})`;
      case '==':
      case 'in':
        return this.comparison(node.op, node.args);
      case '!=':
        return `(!${this.comparison('==', node.args)})`;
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

  private comparison(operator: '==' | 'in', sides: readonly ASTNode[]): string {
    const [left, right] = sides.map((side) => this.operand(side));
    const guard = operator === 'in' ? 'guard_in' : 'guard_equal';
    return this.guardingPath(`(${guard}(${left}, ${right}) ${operator} ${right})`, operator, sides);
  }

  private readsPath(node: ASTNode): boolean {
    return readsAny({ reads: readsOf(node, this.scope) }, ['path']);
  }

  /** `written` is the operator or function `name` applied to `operands`. */
  private guardingPath(written: string, name: string, operands: readonly ASTNode[]): string {
    if (!COMPARISONS.includes(name) || !operands.some((node) => this.readsPath(node))) return written;
    const values = operands.map((node) => this.operand(node)).join(', ');
    return `guard_path(${written}, '${name}', ${values}, trailing_slash)`;
  }

  /** The writer for the body of a loop or of `cel.bind`, in which `variable` comes from `source`. */
  private within(isInLoop: boolean, variable: ASTNode, source: ASTNode): GuardWriter {
    const scope = new Map(this.scope).set(variable.args as string, this.readsPath(source) ? ['path'] : undefined);
    return new GuardWriter(isInLoop, scope);
  }

  private call(name: string, operands: readonly ASTNode[]): string {
    return `${name === 'size' ? 'quick_size' : name}(${operands.map((node) => this.operand(node, GUARD_OF_ARGUMENTS.get(name))).join(', ')})`;
  }

  private methodCall(name: string, receiver: ASTNode, operands: readonly ASTNode[]): string {
    if (name === 'matches' || name === 'size') return this.call(name, [receiver, ...operands]);
    if (name === 'bind') {
      const [variable, value, body] = operands as [ASTNode, ASTNode, ASTNode];
      return `${this.write(receiver)}.bind(${this.list([variable, value])}, ${this.within(this.isInLoop, variable, value).write(body)})`;
    }
    if (!LOOPS.includes(name)) return `${this.operand(receiver)}.${this.call(name, operands)}`;
    const [variable] = operands as [ASTNode];
    return `${this.operand(receiver, 'guard_loop')}.${name}(${this.within(true, variable, receiver).list(operands)})`;
  }
}

/** An expression that decides nothing compares the path just as it was sent. */
export function withGuards(expression: ASTNode, { decides }: { decides: boolean }): string {
  return new GuardWriter(false, new Map([['path', decides ? ['path'] : undefined]])).write(expression);
}
