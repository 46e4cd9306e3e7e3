import { Command, type CommandOptions, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../core/input-error.js';
import { requireName } from '../core/names.js';
import { isoTime, parseDuration, parseInstant, parsePastInstant } from '../core/quantities.js';

export interface CommonOptions {
  config: string;
  json?: boolean;
}

export interface RemoteOptions extends CommonOptions {
  url?: string;
  key?: string;
  as?: string;
  gateway?: string;
  ca?: string;
  challenge?: boolean;
}

/** A caller talks to the proxy port, and an operator to the admin port. */
export type Role = 'caller' | 'operator';

/** Environment variables, by the role in which a command connects. A flag such as --party can change that role. */
export const VARIABLES = {
  caller: { url: 'CORTEXGATE_URL', key: 'CORTEXGATE_KEY' },
  operator: { url: 'CORTEXGATE_ADMIN_URL', key: 'CORTEXGATE_OPERATOR_KEY' },
} as const;

/** `signer` says, for the help, whose key signs by default. */
type RemoteSettings = CommandOptions & { signer?: string };

/** A command whose subcommands can start with the options that they share. */
export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  /** The action receives the command's options, merged with the global ones, and then its arguments. */
  run(action: (options: never, ...operands: never[]) => void | Promise<void>): void {
    this.action(() => action(this.optsWithGlobals<never>(), ...(this.processedArgs as never[])));
  }

  choiceOption(flags: string, description: string, choices: readonly string[], byDefault?: string): this {
    return this.addOption(new Option(flags, description).choices(choices).default(byDefault));
  }

  /** Adds a subcommand that prints data. */
  dataCommand(usage: string, description: string, settings?: CommandOptions): CliCommand {
    return this.command(usage, settings).description(description).option('--json', 'print JSON');
  }

  callerCommand(usage: string, description: string, settings?: RemoteSettings): CliCommand {
    return this.remoteCommand('caller', usage, description, settings);
  }

  operatorCommand(usage: string, description: string, settings?: RemoteSettings): CliCommand {
    return this.remoteCommand('operator', usage, description, settings);
  }

  private remoteCommand(role: Role, usage: string, description: string, settings?: RemoteSettings): CliCommand {
    const [port, defaultSigner] = role === 'caller' ? ['proxy', 'the one caller'] : ['admin', 'the first operator'];
    const signer = settings?.signer ?? defaultSigner;
    const variables = VARIABLES[role];
    return this.dataCommand(usage, description, settings)
      .optionsGroup('Gateway and key:')
      .option(
        '--as <name>',
        `sign with this name's key in keys/ beside the config (default: ${signer} with a key there)`,
      )
      .option('--key <file>', `sign with this key file (env: ${variables.key})`)
      .option('--url <url>', `the gateway's ${port} port (default: from the config) (env: ${variables.url})`)
      .addOption(
        new Option(
          '--gateway <name>',
          "the gateway's name, to which signatures are bound (default: from the config)",
        ).env('CORTEXGATE_GATEWAY'),
      )
      .addOption(new Option('--ca <file>', 'trust this PEM authority for TLS').env('CORTEXGATE_CA'))
      .optionsGroup('Options:');
  }
}

function parser<Value>(parse: (text: string) => Value): (text: string) => Value {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof InputError ? new InvalidArgumentError(error.message) : error;
    }
  };
}

export const asName = parser(requireName);
export const asSeconds = parser(parseDuration);
export const asPastTime = parser(parsePastInstant);

/** Parses a date, or a duration from now such as `30d`, into an ISO 8601 time. */
export const asFutureTime = parser((text) => {
  const time = /^[\d.]+\s*[a-z]+$/i.test(text) ? Date.now() + parseDuration(text) * 1000 : parseInstant(text);
  if (time <= Date.now()) throw new InputError('That moment has passed.');
  if (new Date(time).getUTCFullYear() <= 9999) return isoTime(time);
  throw new InputError('That moment is too far away.');
});

export function asCount(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

export const repeatable = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** Commas and repeats of the flag both add items. */
export function asList(text: string, earlier: string[] = []): string[] {
  const items = text.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('Give items with commas between them.');
  return [...earlier, ...items];
}
