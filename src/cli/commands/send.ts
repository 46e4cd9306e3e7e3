import { type HoldState, waitForHold } from '../../client/holds.js';
import { InputError } from '../../core/input-error.js';
import { requireName } from '../../core/names.js';
import { connect } from '../connect.js';
import { exitWith } from '../exit.js';
import { parseJsonObject, readInput } from '../files.js';
import { reportHold } from '../hold-outcome.js';
import { asSeconds, type CliCommand, type RemoteOptions } from '../options.js';
import { asText, fieldList, show } from '../output.js';

interface SendOptions extends RemoteOptions {
  type: string;
  metadata?: string;
  idempotencyKey?: string;
  wait?: number;
}

async function sendMessage(options: SendOptions, to: string, content: string): Promise<void> {
  const { idempotencyKey, metadata, wait } = options;
  const recipient = requireName(to);
  const transport = connect(options, 'caller', recipient);
  const message = {
    from_agent: transport.options.key.name,
    to_agent: recipient,
    poll_type: options.type.toUpperCase(),
    content: content === '-' ? (await readInput('-')).toString() : content,
    metadata: metadata === undefined ? undefined : parseJsonObject(metadata, '--metadata must be a JSON object'),
  };
  const headers = idempotencyKey === undefined ? undefined : { 'idempotency-key': idempotencyKey };
  const outcome = await transport.exchange('POST', '/api/ipoll/push', message, headers);
  const { decision, posture, status, body } = outcome;
  if (decision === undefined)
    throw new InputError(`${transport.url} answered ${status}, but is not a gateway's proxy port`);
  if (decision === 'hold') {
    const hold = body as HoldState;
    reportHold(options, wait === undefined ? hold : await waitForHold(transport, hold.id, { timeout: wait }));
    return;
  }
  exitWith(status < 300 ? 'done' : 'agentFailed');
  show(options, outcome, () =>
    fieldList({ status: 'admitted', posture, answer: `${status} ${asText(body).trimEnd()}` }),
  );
}

export function send(program: CliCommand): void {
  program
    .callerCommand('send <to> <content>', 'send a signed I-Poll message; "-" reads standard input')
    .option('-t, --type <type>', 'PUSH, PULL, SYNC, TASK or ACK', 'PUSH')
    .option('--metadata <json>', "the message's metadata")
    .option('--idempotency-key <key>', 'if it is held, a repeat with this key gets the same hold')
    .option('--challenge', 'sign over a nonce that the gateway issues, which earns C2')
    .option('--wait <duration>', 'if it is held, wait this long for the outcome', asSeconds)
    .run(sendMessage);
}
