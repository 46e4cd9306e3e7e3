import { existsSync } from 'node:fs';
import { IPoll, type Message } from '../../client/ipoll.js';
import type { Transport } from '../../client/transport.js';
import { connect } from '../connect.js';
import { configKeys } from '../load-config.js';
import { asCount, type CliCommand, type RemoteOptions, VARIABLES } from '../options.js';
import { asText, fieldList, formatTime, type Lines, show } from '../output.js';
import { type MessageOptions, postMessage, readContent, withMessageOptions } from '../post-message.js';

const AS_AGENT = { signer: "the gateway's own agent" };

function connectAsAgent(options: RemoteOptions): Transport {
  const namesSigner = options.as ?? options.key ?? process.env[VARIABLES.caller.key];
  if (namesSigner || !existsSync(options.config)) return connect(options, 'caller');
  return connect({ ...options, as: configKeys(options.config).get('name') }, 'caller');
}

/** The content is indented, so that none of its lines can pass for a field or for another message. */
function describe({ id, from, type, createdAt, sessionId, replyTo, metadata, content }: Message): Lines {
  const extra = asText(metadata ?? {});
  const fields = { id, from, type, time: formatTime(createdAt), session: sessionId, 'reply to': replyTo };
  return [
    fieldList({ ...fields, metadata: extra === '{}' ? undefined : extra }),
    content
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => `    ${line}`),
  ];
}

async function pull(options: RemoteOptions & { peek?: boolean; limit?: number }): Promise<void> {
  const transport = connectAsAgent(options);
  const messages = await new IPoll(transport).pull({ markRead: !options.peek, limit: options.limit });
  show(options, { messages }, () =>
    messages.length === 0
      ? `${transport.options.key.name} has no unread messages.`
      : messages.map((message, index) => [index > 0 && '', describe(message)]),
  );
}

async function respond(options: MessageOptions, id: string, content: string): Promise<void> {
  const transport = connectAsAgent(options);
  await postMessage(transport, options, '/api/ipoll/respond', { poll_id: id, response: await readContent(content) });
}

export function mailbox(program: CliCommand): void {
  program
    .callerCommand('pull', 'print unread I-Poll messages, and mark them read', AS_AGENT)
    .option('--peek', 'leave them unread')
    .option('--limit <count>', 'at most this many (a mailbox gives 50 by default)', asCount)
    .run(pull);
  const description = 'respond to an I-Poll message; "-" reads standard input';
  withMessageOptions(program.callerCommand('respond <id> <content>', description, AS_AGENT)).run(respond);
}
