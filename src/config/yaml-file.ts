import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { type Document, isMap, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { z } from 'zod';
import { causeOf, InputError, messageOf } from '../core/input-error.js';
import { printable } from '../core/text.js';

export type KeyPath = readonly PropertyKey[];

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

/** `${NAME}`, or its escaped form `$${NAME}`. */
const VARIABLE = /\$(\$?)\{(\w+)\}/g;
const MAX_PROBLEMS_SHOWN = 10;
const CR_ALONE = /\r(?!\n)/;
const CR_ALONE_CAUSE = 'its lines end in CR alone: save it with LF or CRLF';
const UNQUOTED_POSTURE = /:[ \t]+(#\d{5})\b/;
/** Copy-and-paste mistakes. The YAML parser reports them at the wrong line, with an unrelated message. */
const PASTE_MISTAKES: [RegExp, string][] = [
  [CR_ALONE, CR_ALONE_CAUSE],
  [/^```/m, 'remove the ``` lines around the text'],
  [/:\u00a0|^ *\u00a0/m, 'this line has a no-break space: type a plain one'],
];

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
  return [
    { path: issue.path, message: missing ? 'is required' : issue.message.replace(/^Invalid (input|option): /, '') },
  ];
}

export function problemsOf(error: z.ZodError): Problem[] {
  return error.issues.flatMap(describeIssue);
}

export function describeProblem({ path, message }: Problem): string {
  return printable(path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message);
}

/** A YAML or JSON file whose problems are reported with file, line and cause. */
export class YamlFile {
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    readonly file: string,
    readonly text: string,
  ) {
    // The library's own check for repeated keys is quadratic, and a config may list 100,000 actors.
    this.document = parseDocument(text, {
      lineCounter: this.lines,
      prettyErrors: false,
      uniqueKeys: false,
      merge: true,
    });
    const [error] = [...this.document.errors, ...this.document.warnings];
    if (error) throw this.syntaxError(error.pos[0], error.message);
    this.refuseRepeatedKeys();
  }

  /**
   * The variables that are mentioned under the keys that `includes` accepts, sorted by name. Call it before `expand`.
   * It reads the resolved data, so a variable counts wherever an alias or a merge key puts it.
   */
  variablesUnder(includes: (path: KeyPath) => boolean): string[] {
    if (!this.text.includes('${')) return [];
    const names = new Set<string>();
    const collect = (value: unknown, path: KeyPath, ancestors: readonly unknown[]): void => {
      if (!includes(path) || ancestors.includes(value)) return;
      if (typeof value === 'string') {
        for (const [, escaped, name = ''] of value.matchAll(VARIABLE)) if (!escaped) names.add(name);
      } else if (typeof value === 'object' && value !== null) {
        // Keys are searched too, because a key can be an alias of a value that is expanded.
        for (const [key, member] of Object.entries(value))
          for (const part of [key, member]) collect(part, [...path, key], [...ancestors, value]);
      }
    };
    collect(this.toData(), [], []);
    return [...names].sort();
  }

  /**
   * Replaces `${NAME}` within values, after parsing, so that the environment cannot add structure. `$${` is a plain `${`.
   * Returns the names of the variables that it read.
   */
  expand(environment: NodeJS.ProcessEnv): Set<string> {
    const expanded = new Set<string>();
    if (!this.text.includes('${')) return expanded;
    visit(this.document, {
      Scalar: (position, node) => {
        if (position === 'key' || typeof node.value !== 'string') return;
        node.value = node.value.replace(VARIABLE, (written, escaped: string, name: string) => {
          const found = escaped ? written.slice(1) : environment[name];
          if (found === undefined) throw this.errorAt(node.range?.[0], `the environment variable ${name} is not set`);
          if (!escaped) expanded.add(name);
          return found;
        });
      },
    });
    return expanded;
  }

  /** `overrides` replace top-level keys of the file. */
  parse<Schema extends z.ZodType>(schema: Schema, overrides: Record<string, unknown> = {}): z.output<Schema> {
    const data = this.toData();
    const merged = isMap(this.document.contents) ? { ...(data as object), ...overrides } : data;
    const parsed = schema.safeParse(merged, { reportInput: true });
    if (parsed.success) return parsed.data;
    // With such line ends, a comment on the first line swallows the whole file.
    const loneCr = this.document.contents ? -1 : this.text.search(CR_ALONE);
    if (loneCr >= 0) throw this.errorAt(loneCr, CR_ALONE_CAUSE);
    throw this.error(problemsOf(parsed.error));
  }

  /** One problem as `file:line: path: cause`. */
  locate(problem: Problem): string {
    return this.errorAt(this.offsetOf(problem.path), describeProblem(problem)).message;
  }

  error(problems: readonly Problem[]): InputError {
    const shown = problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => this.locate(problem));
    if (problems.length > shown.length) shown.push(`and ${problems.length - shown.length} more`);
    return new InputError(shown.join('\n'));
  }

  private toData(): unknown {
    try {
      return this.document.toJS() ?? {};
    } catch (error) {
      throw this.errorAt(0, messageOf(error));
    }
  }

  private errorAt(offset: number | undefined, message: string): InputError {
    return new InputError(`${this.file}:${Math.max(1, this.lines.linePos(offset ?? 0).line)}: ${printable(message)}`);
  }

  /** In `{ required_posture: #24358 }` the comment swallows the brace, and the parser fails only further down. */
  private syntaxError(offset: number, message: string): InputError {
    for (const [pattern, cause] of PASTE_MISTAKES) {
      const found = pattern.exec(this.text);
      if (found) return this.errorAt(found.index, cause);
    }
    const unquoted = UNQUOTED_POSTURE.exec(
      this.text.slice(0, offset).replace(/^[ \t]*#.*/gm, (line) => line.replace(/./g, ' ')),
    );
    if (!unquoted) return this.errorAt(offset, message);
    return this.errorAt(
      unquoted.index,
      `put "${unquoted[1]}" in quotes: without them, YAML reads # as the start of a comment`,
    );
  }

  private refuseRepeatedKeys(): void {
    visit(this.document, {
      Map: (_position, map) => {
        const seen = new Set<string>();
        for (const { key } of map.items) {
          if (!isScalar(key) || typeof key.value === 'symbol') continue;
          const name = String(key.value);
          if (seen.has(name)) throw this.errorAt(key.range?.[0], `the key ${name} is given twice`);
          seen.add(name);
        }
      },
    });
  }

  /** The offset of the deepest key of `path` that the file has. Names match in any case, with or without `.aint`. */
  private offsetOf(path: KeyPath): number | undefined {
    let node: unknown = this.document.contents;
    let offset: number | undefined;
    for (const step of path.map(String)) {
      if (isSeq(node)) {
        node = node.items[Number(step)];
        offset = (isMap(node) || isScalar(node) ? node.range?.[0] : undefined) ?? offset;
      } else if (isMap(node)) {
        const matchesStep = (key: string): boolean =>
          [key, key.toLowerCase(), `${key.toLowerCase()}.aint`].includes(step);
        const pair = node.items.find(({ key }) => isScalar(key) && matchesStep(String(key.value)));
        offset = (isScalar(pair?.key) ? pair.key.range?.[0] : undefined) ?? offset;
        node = pair?.value;
      }
    }
    return offset;
  }
}
