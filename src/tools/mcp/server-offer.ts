import {
  Client,
  type FetchLike,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { Agent, fetch as undiciFetch, type RequestInit } from 'undici';
import type { Destination } from '../../config/destinations.js';
import type { ServerCommand } from '../../config/server-command.js';
import type { Snapshot } from '../../config/snapshot.js';
import { InputError, messageOf } from '../../core/input-error.js';
import { connector } from '../../network/connector.js';
import { ServerProcess, StartError } from '../../stdio/server-process.js';
import { tlsFor } from '../../upstream/destination.js';
import { rpcErrorIn, rpcErrorOf } from './http-failure.js';

/** `npx` may have to download the server first. */
const MAX_SECONDS = 120;
const LAST_LINES = 20;
/** Some servers list a tool only for a client that could answer its requests. */
const CAPABILITIES = { sampling: {}, elicitation: { form: {}, url: {} }, roots: {} };

export interface OfferedTool {
  name: string;
  /** The server says that the tool changes nothing. */
  readOnly: boolean;
}

/** What an MCP server says that it has. */
export interface Offer {
  name: string | undefined;
  tools: OfferedTool[];
  prompts: string[];
}

interface Link {
  transport: Transport;
  /** Says why an exchange failed. */
  explain(error: unknown): string;
  end(): Promise<unknown>;
}

function processLink(command: ServerCommand): Link {
  let problem: string | undefined;
  const server = new ServerProcess(command, {
    message: (message) => transport.onmessage?.(message),
    failed(reason) {
      problem = reason;
      transport.onclose?.();
    },
  });
  const transport: Transport = {
    start: () => Promise.resolve(),
    send(message) {
      server.send(message);
      return problem === undefined ? Promise.resolve() : Promise.reject(new Error(problem));
    },
    close: () => server.stop().then(() => transport.onclose?.()),
  };
  const explain = (error: unknown): string => {
    const output = server.lastOutput.split(/\r?\n/).filter(Boolean).slice(-LAST_LINES);
    const cause = problem ?? `did not list its tools: ${messageOf(error)}`;
    return [`the server ${cause}`, ...output.map((line) => `  | ${line}`)].join('\n');
  };
  return { transport, explain, end: () => server.stop() };
}

function httpLink(snapshot: Snapshot, destination: Destination, path: string): Link {
  const { origin, basePath, endpoint, headers, secrets } = destination;
  const url = new URL(origin + (endpoint ?? basePath + path));
  const dispatcher = new Agent({ connect: connector(tlsFor(snapshot, destination)) });
  const fetch: FetchLike = async (_url, init) => {
    const response: unknown = await undiciFetch(url, { ...(init as RequestInit), dispatcher, redirect: 'manual' });
    return response as Response;
  };
  const transport = new StreamableHTTPClientTransport(url, { fetch, requestInit: { headers: [...headers] } });
  const explain = (error: unknown): string =>
    secrets.reduce((text, secret) => text.replaceAll(secret, '***'), rpcErrorOf(error, url).message);
  return {
    transport,
    explain: (error) => `the server did not list its tools: ${explain(error)}`,
    end: () => transport.terminateSession().catch(() => undefined),
  };
}

async function readOffer(client: Client, timeout: number): Promise<Offer> {
  const has = client.getServerCapabilities() ?? {};
  const { tools } = has.tools ? await client.listTools(undefined, { timeout }) : { tools: [] };
  const { prompts } = has.prompts ? await client.listPrompts(undefined, { timeout }) : { prompts: [] };
  return {
    name: client.getServerVersion()?.name,
    tools: tools.map(({ name, annotations }) => ({
      name,
      readOnly: annotations?.readOnlyHint === true && annotations.destructiveHint !== true,
    })),
    prompts: prompts.map(({ name }) => name),
  };
}

async function ask(link: Link, timeout: number, mode: 'legacy' | 'auto'): Promise<Offer> {
  const client = new Client(
    { name: 'cortexgate', version: '1' },
    { capabilities: CAPABILITIES, versionNegotiation: { mode } },
  );
  try {
    await client.connect(link.transport, { timeout });
    return await readOffer(client, timeout);
  } catch (error) {
    throw new InputError(link.explain(error), { cause: error });
  } finally {
    await link.end();
    await client.close();
  }
}

/**
 * Asks the server of the MCP route at `path`, which it starts if that is a command. It calls no tool. Throws an
 * `InputError` with the cause, and with what a command printed last.
 */
export async function offerOf(snapshot: Snapshot, destination: Destination, path: string): Promise<Offer> {
  const timeout = Math.min(snapshot.config.limits.upstream_timeout, MAX_SECONDS) * 1000;
  const link = (): Link =>
    destination.command ? processLink(destination.command) : httpLink(snapshot, destination, path);
  try {
    return await ask(link(), timeout, 'legacy');
  } catch (error) {
    if (error instanceof StartError) throw new InputError(`the server ${error.message}`);
    // A server that has only the stateless revision refuses `initialize`.
    if (rpcErrorIn((error as Error).cause)?.code !== ProtocolErrorCode.UnsupportedProtocolVersion) throw error;
    return ask(link(), timeout, 'auto');
  }
}
