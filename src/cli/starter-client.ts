import { realpathSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { homedir } from 'node:os';
import type { ServerCommand } from '../config/server-command.js';
import type { Offer } from '../tools/mcp/server-offer.js';
import type { Lines } from './output.js';
import { SERVER_PATH, sortTools } from './starter-server.js';

export interface ClientConfig {
  mcpServers: Record<string, { command: string; args: string[] }>;
}

/** The block for a desktop client's config. Such a client has neither the user's PATH nor this folder, so paths are whole. */
export function clientConfig(
  offer: Offer,
  gateway: string,
  caller: { keyFile: string; gatewayUrl: string },
): ClientConfig {
  const label = /[\w-]+(?=[^\w-]*$)/.exec(offer.name?.slice(-64).replaceAll(' ', '-') ?? '')?.[0] ?? 'cortexgate';
  const args = ['connect', caller.gatewayUrl + SERVER_PATH, '--key', resolve(caller.keyFile), '--gateway', gateway];
  return {
    mcpServers: { [label]: { command: process.execPath, args: [realpathSync(process.argv[1] ?? ''), ...args] } },
  };
}

/** The argument of the command, if any, that names a folder in which `file` lies. */
export function folderAround(file: string, { args, folder }: ServerCommand): string | undefined {
  return args.find((word) => {
    const named = resolve(folder, word.replace(/^~(?=\/|$)/, homedir()));
    return word !== '' && resolve(file).startsWith(named.endsWith(sep) ? named : named + sep);
  });
}

export function describeTools({ tools }: Offer): Lines {
  const { allow, ask, unlisted } = sortTools(tools);
  return [
    tools.length === 0 && 'The server lists no tools.',
    allow.length > 0 && `Run at once (allow): ${allow.join(', ')}.`,
    allow.length > 0 && "  The server marks these read-only. That is the server's own word, so check the list.",
    `Wait for approval (ask): ${[...ask, ...unlisted, 'any tool that comes later'].join(', ')}.`,
  ];
}

export function describeClient(config: ClientConfig): Lines {
  return ["Add this to your MCP client's config:", '', JSON.stringify(config, null, 2).split('\n')];
}
