import { z } from 'zod';
import * as value from './values.js';
import type { Report } from './yaml-file.js';

/** How to start a stdio MCP server. */
export interface ServerCommand {
  readonly program: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** The working directory, which is the config's folder. */
  readonly folder: string;
}

/** YAML reads `8080` and `true` as a number and a flag, where a program expects text. */
const word = z
  .union([z.string(), z.number(), z.boolean()], 'must be text')
  .transform(String)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');

export const commandOptions = {
  command: z
    .array(word, 'must be a list of the program and its arguments, as in [node, server.js]: no shell splits it')
    .optional()
    .describe('On an MCP route, a stdio server to run: the program and its arguments.'),
  env: value
    .mapOf(z.string().regex(/^[^=\0]+$/, 'is not the name of a variable'), word)
    .describe("The command's environment, besides PATH, HOME and the like."),
};

type Given = z.output<z.ZodObject<typeof commandOptions>> & {
  protocol?: string;
  upstream?: string;
  upstream_headers: ReadonlyMap<string, unknown>;
};

/** `report` takes paths within the route. */
export function serverCommand(given: Given, folder: string, report: Report): ServerCommand | undefined {
  const { command, env, protocol, upstream } = given;
  if (!command) {
    if (env.size > 0) report(['env'], 'needs a command');
    return undefined;
  }
  const [program = '', ...args] = command;
  if (program.trim() === '') report(['command'], 'must start with a program');
  if (protocol !== 'mcp') report(['command'], 'needs protocol: mcp');
  if (upstream !== undefined) report(['command'], 'cannot be set with upstream: a route has one server');
  if (given.upstream_headers.size > 0) report(['upstream_headers'], 'cannot be sent to a command: use env');
  return { program, args, env: Object.fromEntries(env), folder };
}
