import { type HoldState, waitForHold } from '../client/holds.js';
import type { Transport } from '../client/transport.js';
import { InputError } from '../core/input-error.js';
import { exitWith } from './exit.js';
import { parseJsonObject, readInput } from './files.js';
import { reportHold, shadowNotice } from './hold-outcome.js';
import { asSeconds, type CliCommand, type RemoteOptions } from './options.js';
import { asText, show, warn } from './output.js';

export interface MessageOptions extends RemoteOptions {
  metadata?: string;
  idempotencyKey?: string;
  wait?: number;
}

export function withMessageOptions(command: CliCommand): CliCommand {
  return command
    .option('--metadata <json>', "the message's metadata")
    .option('--idempotency-key <key>', 'a repeat with this key gets the same hold, or the same message in a mailbox')
    .option('--challenge', 'sign over a nonce that the gateway issues, which earns C2')
    .option('--wait <duration>', 'if it is held, wait this long for the outcome', asSeconds);
}

/** `-` stands for standard input. */
export async function readContent(content: string): Promise<string> {
  return content === '-' ? (await readInput('-')).toString() : content;
}

/** Posts an I-Poll message, prints what became of it, and sets the exit code. */
export async function postMessage(
  transport: Transport,
  options: MessageOptions,
  path: string,
  fields: object,
): Promise<void> {
  const { idempotencyKey, metadata, wait } = options;
  const message = {
    from_agent: transport.options.key.name,
    ...fields,
    metadata: metadata === undefined ? undefined : parseJsonObject(metadata, '--metadata must be a JSON object'),
  };
  const headers = idempotencyKey === undefined ? undefined : { 'idempotency-key': idempotencyKey };
  const outcome = await transport.exchange('POST', path, message, headers);
  const { decision, shadow, status, body } = outcome;
  if (decision === undefined)
    throw new InputError(`${transport.url} answered ${status}, but is not a gateway's proxy port`);
  warn(shadow && shadowNotice(decision));
  if (decision === 'hold' && !shadow) {
    const hold = body as HoldState;
    reportHold(options, wait === undefined ? hold : await waitForHold(transport, hold.id, { timeout: wait }));
    return;
  }
  exitWith(status < 300 ? 'done' : 'agentFailed');
  show(options, outcome, () => `Admitted. The agent answered ${status}: ${asText(body).trimEnd()}`);
}
