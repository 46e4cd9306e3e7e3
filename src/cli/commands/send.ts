import { requireName } from '../../core/names.js';
import { connect } from '../connect.js';
import type { CliCommand } from '../options.js';
import { type MessageOptions, postMessage, readContent, withMessageOptions } from '../post-message.js';

async function sendMessage(options: MessageOptions & { type: string }, to: string, content: string): Promise<void> {
  const recipient = requireName(to);
  const transport = connect(options, 'caller', recipient);
  const fields = { to_agent: recipient, poll_type: options.type.toUpperCase(), content: await readContent(content) };
  await postMessage(transport, options, '/api/ipoll/push', fields);
}

export function send(program: CliCommand): void {
  const command = program
    .callerCommand('send <to> <content>', 'send a signed I-Poll message; "-" reads standard input')
    .option('-t, --type <type>', 'PUSH, PULL, SYNC, TASK or ACK', 'PUSH');
  withMessageOptions(command).run(sendMessage);
}
