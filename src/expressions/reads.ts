import type { ASTNode } from '@marcbachmann/cel-js';
import { EACH, type ValuePath, type Variables } from '../policy/expression.js';

export const LOOPS: readonly string[] = ['all', 'exists', 'exists_one', 'map', 'filter'];

/** The variables that loops and `cel.bind` have introduced, each with its path if it has one. */
export type Scope = ReadonlyMap<string, ValuePath | undefined>;

export function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === 'value' || node.op === 'id') return [];
  return [node.args].flat(2).filter((part): part is ASTNode => typeof part === 'object');
}

function pathOf(node: ASTNode, scope: Scope): ValuePath | undefined {
  if (node.op === 'id') return scope.has(node.args) ? scope.get(node.args) : [node.args as keyof Variables];
  if (node.op === 'rcall') return node.args[0] === 'filter' ? pathOf(node.args[1], scope) : undefined;
  if (node.op !== '.' && node.op !== '[]') return undefined;
  const [parent, key] = [pathOf(node.args[0], scope), node.args[1]];
  if (typeof key === 'string') return parent && [...parent, key];
  return parent && [...parent, key.op === 'value' && typeof key.args === 'string' ? key.args : EACH];
}

/** What a path's own parts read: the indexes in it, and the conditions of a `filter`. */
function readsWithin(node: ASTNode, scope: Scope): ValuePath[] {
  if (node.op === '.') return readsWithin(node.args[0], scope);
  if (node.op === '[]') return [...readsWithin(node.args[0], scope), ...readsOf(node.args[1], scope)];
  return node.op === 'id' ? [] : readsOf(node, scope);
}

/** The values that an expression may read, as far as its text shows. Names of types, such as `int`, are among them. */
export function readsOf(node: ASTNode, scope: Scope = new Map()): ValuePath[] {
  if (node.op === 'rcall' && (LOOPS.includes(node.args[0]) || node.args[0] === 'bind')) {
    const [name, receiver, [variable, ...rest]] = node.args;
    const [source = receiver, ...bodies] = name === 'bind' ? rest : [receiver, ...rest];
    const path = pathOf(source, scope);
    const inner = new Map(scope).set(variable?.args as string, name === 'bind' ? path : path && [...path, EACH]);
    return [...readsOf(source, scope), ...bodies.flatMap((body) => readsOf(body, inner))];
  }
  const path = pathOf(node, scope);
  return path ? [path, ...readsWithin(node, scope)] : childrenOf(node).flatMap((child) => readsOf(child, scope));
}
