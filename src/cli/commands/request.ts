import { once } from 'node:events';
import { Option } from 'commander';
import { ConnectionError, GatewayError } from '../../client/errors.js';
import { type HoldState, readHold, waitForHold } from '../../client/holds.js';
import { outcomeOf, rejectionIn, type Transport } from '../../client/transport.js';
import { InputError, messageOf } from '../../core/input-error.js';
import { printable } from '../../core/text.js';
import { isPlainObject } from '../../protocols/json-body.js';
import { connect } from '../connect.js';
import { exitWith } from '../exit.js';
import { reportRejection } from '../failure.js';
import { readInput } from '../files.js';
import { reportHold, shadowNotice } from '../hold-outcome.js';
import { asSeconds, type CliCommand, type RemoteOptions, repeatable } from '../options.js';
import { asText, print, printJson, warn } from '../output.js';

interface RequestOptions extends RemoteOptions {
  request?: string;
  header?: string[];
  data?: string;
  include?: boolean;
  admin?: boolean;
  wait?: number;
}

async function initFrom({ request, header = [], data }: RequestOptions): Promise<RequestInit> {
  const body =
    data === undefined ? undefined : data.startsWith('@') ? await readInput(data.slice(1)) : Buffer.from(data);
  const headers = new Headers();
  for (const line of header) {
    try {
      headers.append(line.slice(0, Math.max(0, line.indexOf(':'))), line.slice(line.indexOf(':') + 1));
    } catch {
      throw new InputError('--header must be "Name: value", on one line');
    }
  }
  if (body && !headers.has('content-type')) headers.set('content-type', 'application/json');
  const init = { method: request?.toUpperCase() ?? (body ? 'POST' : 'GET'), headers, body };
  try {
    new Request('http://localhost', init);
  } catch (error) {
    throw new InputError(messageOf(error));
  }
  return init;
}

/** As it arrives: the exact bytes to a pipe or a file, and with escape codes spelled out to a terminal. */
async function streamBody({ body }: Response): Promise<void> {
  const { stdout } = process;
  const decoder = new TextDecoder();
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    const shown = stdout.isTTY ? decoder.decode(chunk, { stream: true }).replace(/[^\n\t]+/g, printable) : chunk;
    if (!stdout.write(shown)) await once(stdout, 'drain');
  }
  if (stdout.isTTY) print('');
}

async function sendRequest(options: RequestOptions, target: string): Promise<void> {
  const absolute = /^https?:\/\//i.test(target) ? URL.parse(target) : null;
  const url = absolute ? new URL('/', absolute).href : options.url;
  const transport = connect({ ...options, url }, options.admin ? 'operator' : 'caller');
  const init = await initFrom(options);
  const send = (): Promise<Response> => transport.fetch(absolute ? absolute.pathname + absolute.search : target, init);
  const hold = await reportResponse(options, transport, await send());
  if (!hold) return;
  const later = options.wait ? await waitForHold(transport, hold.id, { timeout: options.wait }) : hold;
  const mayRepeat = options.wait && later.pass && later.status === 'released';
  const left = mayRepeat ? await reportResponse(options, transport, await send()) : later;
  if (left) reportHold(options, left);
}

/** Over MCP and A2A the body is the protocol's own, so the hold is read from where `Location` points. */
async function holdIn(
  transport: Transport,
  { headers }: Response,
  body: unknown,
): Promise<HoldState & { decision: 'hold' }> {
  const id = headers.get('location')?.split('/').at(-1) ?? '';
  const isHold = isPlainObject(body) && body.decision === 'hold';
  return { decision: 'hold', ...(isHold ? (body as unknown as HoldState) : await readHold(transport, id)) };
}

/** Prints a response and sets the exit code. A hold is returned instead of printed. */
async function reportResponse(
  options: RequestOptions,
  transport: Transport,
  response: Response,
): Promise<HoldState | undefined> {
  const throwConnectionError = (error: unknown): never => {
    throw ConnectionError.from(transport.url, error);
  };
  if (options.include && !options.json) {
    print(
      `HTTP ${response.status}`,
      [...response.headers].map(([name, value]) => `${name}: ${value}`),
      '',
    );
  }
  const stated = response.headers.get('cortex-decision');
  const isShadowed = response.headers.get('cortex-mode') === 'shadow';
  warn(isShadowed && shadowNotice(stated));
  const decision = isShadowed ? 'admit' : stated;
  exitWith(decision === 'hold' ? 'held' : decision === 'reject' ? 'rejected' : response.ok ? 'done' : 'agentFailed');
  if (response.ok && decision !== 'hold' && !options.json) {
    await streamBody(response).catch(throwConnectionError);
    return undefined;
  }
  const outcome = await outcomeOf(response).catch(throwConnectionError);
  if (decision === 'hold') return holdIn(transport, response, outcome.body);
  const rejection = rejectionIn(outcome);
  if (rejection) {
    reportRejection(new GatewayError(outcome.status, rejection), options.json);
  } else if (options.json) {
    printJson(outcome);
  } else {
    print(`${outcome.status} ${asText(outcome.body)}`.trimEnd().split('\n'));
  }
  return undefined;
}

export function request(program: CliCommand): void {
  program
    .callerCommand('request <path-or-url>', 'send any signed request, in the manner of curl')
    .option('-X, --request <method>', 'the method (default: GET, or POST with --data)')
    .option('-H, --header <line>', 'a header, as "Name: value"; may be repeated', repeatable)
    .option('-d, --data <body>', 'the body, typed as JSON unless a header says otherwise; @FILE or @- reads it')
    .option('-i, --include', 'print the status and the headers too')
    .option('--admin', 'send it to the admin port, as an operator')
    .addOption(
      new Option('--challenge', 'sign over a nonce that the gateway issues, which earns C2').conflicts('admin'),
    )
    .option('--wait <duration>', 'if it is held, wait this long for the outcome', asSeconds)
    .run(sendRequest);
}
