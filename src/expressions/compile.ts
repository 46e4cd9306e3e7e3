import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { InputError, messageOf } from '../core/input-error.js';
import { type Expression, ExpressionError, readsAny, type Variables } from '../policy/expression.js';
import { CostMeter } from './cost.js';
import { domain, glob, host, matches, under } from './functions.js';
import { registerGuards, WRONG_TYPE } from './guards.js';
import { withoutTrailingSlash } from './lenient-path.js';
import { loadCel } from './libraries.js';
import { childrenOf, readsOf } from './reads.js';
import { withGuards } from './with-guards.js';

const VARIABLE_TYPES: Record<keyof Variables, string> = {
  args: 'dyn',
  actor: 'string',
  owner: 'string',
  action: 'string',
  method: 'string',
  path: 'string',
  params: 'map<string, string>',
  query: 'map<string, string>',
  now: 'google.protobuf.Timestamp',
};

const ARITHMETIC: Record<string, (one: number, other: number) => number> = {
  '+': (one, other) => one + other,
  '-': (one, other) => one - other,
  '*': (one, other) => one * other,
  '/': (one, other) => one / other,
  '%': (one, other) => one % other,
};

const RESULT_TYPES = {
  condition: { types: ['bool', 'dyn'], hint: 'must be true or false, as in args.amount > 50' },
  sum: { types: ['int', 'double', 'dyn'], hint: 'must be a number; double(…) makes one of a string' },
};

const meter = new CostMeter();

/** An expression is checked as it is written, and run with its guards. */
let environments: { written: Environment; guarded: Environment } | undefined;

function newEnvironment(): Environment {
  const environment = new (loadCel().Environment)({ homogeneousAggregateLiterals: false });
  for (const [name, type] of Object.entries(VARIABLE_TYPES)) environment.registerVariable(name, type);
  // Every JSON number is a double to CEL, and people write `args.amount * 100`.
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (one: number | bigint, other: number | bigint): number => apply(Number(one), Number(other));
    environment.registerOperator(`double ${operator} int: double`, mixed);
    environment.registerOperator(`int ${operator} double: double`, mixed);
  }
  for (const [name, match] of Object.entries({ matches, glob })) {
    environment.registerFunction(`${name}(string, string): bool`, (text: string, pattern: string) => {
      meter.addMatch(text, pattern);
      return match(text, pattern);
    });
  }
  return environment
    .registerFunction('under(string, string): bool', under)
    .registerFunction('host(string): string', host)
    .registerFunction('domain(string): string', domain);
}

/** The library compares whole with fractional numbers when it runs, but its type check needs to be told so. */
function withMixedComparisons(environment: Environment): Environment {
  const neverRun = (): never => {
    throw new Error('this environment only checks types');
  };
  return ['int == double', 'int in list<double>', 'double in list<int>'].reduce(
    (extended, signature) => extended.registerOperator(signature, neverRun),
    environment,
  );
}

/** Finds the mistakes in constant arguments that would otherwise show only when a request arrives. */
function checkConstants(node: ASTNode): void {
  const last = childrenOf(node).at(-1);
  if ((node.op === 'call' || node.op === 'rcall') && last?.op === 'value' && typeof last.args === 'string') {
    const [name] = node.args;
    if (name === 'matches') matches('', last.args);
    if (name === 'under' && !last.args.startsWith('/')) throw new Error('the folder of under() must start with /');
    if (name === 'duration' || name === 'timestamp') loadCel().evaluate(`${name}(text)`, { text: last.args });
    if (node.op === 'rcall' && name.startsWith('get')) new Intl.DateTimeFormat('en', { timeZone: last.args });
  }
  childrenOf(node).forEach(checkConstants);
}

/** The library's messages may quote the caller's text, so only their codes are used. */
function asExpressionError(error: unknown): ExpressionError {
  if (error instanceof ExpressionError) return error;
  const { code = '' } = error as { code?: string };
  const isMissing = ['no_such_key', 'index_out_of_bounds', 'unknown_variable'].includes(code);
  return new ExpressionError(isMissing ? 'a field that it reads is missing' : WRONG_TYPE);
}

function describeMistake(error: unknown): string {
  const { summary, range, code } = error as { summary?: string; range?: { start: number }; code?: string };
  const hint = code === 'unknown_variable' ? `; the variables are ${Object.keys(VARIABLE_TYPES).join(', ')}` : '';
  return `${summary ?? messageOf(error)}${range ? `, at character ${range.start + 1}` : ''}${hint}`;
}

/** Throws an `InputError` that names the mistake. Without `result`, the value is only shown, and decides nothing. */
export function compileExpression(text: string, result?: keyof typeof RESULT_TYPES): Expression {
  environments ??= {
    written: withMixedComparisons(newEnvironment()),
    guarded: registerGuards(newEnvironment(), meter),
  };
  try {
    const parsed = environments.written.parse(text);
    const { error, type = '' } = parsed.check();
    if (error) throw error;
    if (result && !RESULT_TYPES[result].types.includes(type)) throw new Error(RESULT_TYPES[result].hint);
    checkConstants(parsed.ast);
    const run = environments.guarded.parse(withGuards(parsed.ast, { decides: result !== undefined }));
    const reads = readsOf(parsed.ast).filter(([variable]) => Object.hasOwn(VARIABLE_TYPES, variable));
    const readsPath = readsAny({ reads }, ['path']);
    return {
      text,
      reads,
      evaluate(variables) {
        try {
          return meter.run((): unknown => run(readsPath ? withoutTrailingSlash(variables) : variables));
        } catch (failure) {
          return asExpressionError(failure);
        }
      },
    };
  } catch (error) {
    throw new InputError(describeMistake(error));
  }
}
