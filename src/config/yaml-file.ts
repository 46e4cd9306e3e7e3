import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { causeOf, InputError } from '../core/input-error.js';
import { printable } from '../core/text.js';
import { hasHeapFor, tooLargeForMemory } from './config-memory.js';
import { parseLargeYaml } from './yaml/parse-large-yaml.js';
import { CR_ALONE, CR_ALONE_CAUSE, parseYaml } from './yaml/parse-yaml.js';
import type { KeyPath, ParsedYaml } from './yaml/parsed-yaml.js';
import { type Expansion, expandVariables } from './yaml/variables.js';

export type { KeyPath };

export interface Problem {
  path: KeyPath;
  message: string;
}

export type Report = (path: KeyPath, message: string) => void;

/** A `Report` that takes paths below `path`. */
export function reportWithin(report: Report, path: KeyPath): Report {
  return (within, message) => {
    report([...path, ...within], message);
  };
}

const MAX_PROBLEMS_SHOWN = 10;
const LARGE_CHARACTERS = 128 * 1024;
/** An editor shows what follows as a line of its own, and `parseYaml` would skip it as part of the comment. */
const COMMENT_ENDED_BY_CR = /(?<!\S)#.*\r[\r \t]*\S/;

/** The bytes of a text file, without its byte order mark. */
export function readUtf8File(file: string): Buffer {
  try {
    const bytes = readFileSync(file);
    if (!isUtf8(bytes)) throw new InputError('save it as UTF-8');
    return bytes.subarray(bytes.toString('utf8', 0, 3) === '\ufeff' ? 3 : 0);
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${causeOf(error)}`);
  }
}

export function readTextFile(file: string): string {
  return readUtf8File(file).toString();
}

const BOUNDS: Record<string, string> = { '>': 'more than', '>=': 'at least', '<': 'less than', '<=': 'at most' };

/** Rewords the messages that zod writes itself. */
function inPlainWords(message: string): string {
  if (message.endsWith('expected int, received number')) return 'must be a whole number';
  const [, verb, bound = '', limit] = /^Too (?:small|big): expected \w+ to (be|have) ([<>]=?)(.*)/.exec(message) ?? [];
  return verb ? `must ${verb} ${BOUNDS[bound]} ${limit}` : message.replace(/^Invalid (input|option): /, '');
}

function describeIssue(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => {
      const snakeCase = key
        .trim()
        .replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, '_')
        .toLowerCase();
      return {
        path: [...issue.path, key],
        message: `unknown key${snakeCase === key ? '' : `; keys are written like ${snakeCase}`}`,
      };
    });
  }
  if (issue.code === 'invalid_union') {
    // A mistake within a mapping is reported at its own key.
    const within = issue.errors.flat().filter(({ path, code }) => path.length > 0 || code === 'unrecognized_keys');
    if (within.length > 0)
      return within.flatMap((each) => describeIssue({ ...each, path: [...issue.path, ...each.path] }));
  }
  const missing = issue.input === undefined && (issue.code === 'invalid_type' || issue.code === 'invalid_union');
  return [{ path: issue.path, message: missing ? 'is required' : inPlainWords(issue.message) }];
}

export function problemsOf(error: z.ZodError): Problem[] {
  return error.issues.flatMap(describeIssue);
}

export function describeProblem({ path, message }: Problem): string {
  return printable(path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message);
}

/** A YAML or JSON file whose problems are reported with file, line and cause. */
export class YamlFile {
  private readonly parsed: ParsedYaml;

  constructor(
    readonly file: string,
    readonly text: string,
  ) {
    if (!hasHeapFor(text, 'large')) throw tooLargeForMemory(file);
    if (CR_ALONE.test(text) && COMMENT_ENDED_BY_CR.test(text))
      throw this.errorAt(text.search(COMMENT_ENDED_BY_CR), CR_ALONE_CAUSE);
    const large = text.length > LARGE_CHARACTERS ? parseLargeYaml(text) : undefined;
    if (large && 'data' in large) this.parsed = large;
    else if (large && !hasHeapFor(text, 'usual')) throw this.errorAt(large.offset, large.cause);
    else this.parsed = parseYaml(text, (offset, cause) => this.errorAt(offset, cause));
  }

  get data(): unknown {
    return this.parsed.data ?? {};
  }

  /** `data`, which is the file's or a part of it, with the environment's variables. `onRead` hears of each. */
  expand(
    data: unknown,
    { standIn, onRead }: Pick<Expansion, 'standIn'> & { onRead?: (name: string, path: KeyPath) => void } = {},
  ): unknown {
    const read: Expansion['read'] = (name, path) => {
      const found = process.env[name];
      if (found === undefined)
        throw this.errorAt(this.parsed.offsetOf(path), `the environment variable ${name} is not set`);
      onRead?.(name, path);
      return found;
    };
    return this.text.includes('${') ? expandVariables({ ...this.parsed, data }, { read, standIn }) : data;
  }

  parse<Schema extends z.ZodType>(schema: Schema, data = this.data): z.output<Schema> {
    const parsed = schema.safeParse(data, { reportInput: true });
    if (parsed.success) return parsed.data;
    throw this.error(problemsOf(parsed.error));
  }

  /** One problem as `file:line: path: cause`. */
  locate(problem: Problem): string {
    return this.errorAt(this.parsed.offsetOf(problem.path), describeProblem(problem)).message;
  }

  error(problems: readonly Problem[]): InputError {
    const shown = problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => this.locate(problem));
    if (problems.length > shown.length) shown.push(`and ${problems.length - shown.length} more`);
    return new InputError(shown.join('\n'));
  }

  private errorAt(offset: number | undefined, message: string): InputError {
    const line = this.text.slice(0, offset ?? 0).split('\n').length;
    return new InputError(`${this.file}:${line}: ${printable(message)}`);
  }
}
