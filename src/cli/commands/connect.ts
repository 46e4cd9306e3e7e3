import { Option } from 'commander';
import { InputError } from '../../core/input-error.js';
import { connect } from '../connect.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { warn } from '../output.js';
import { stopSignal } from '../signals.js';

function parseRouteUrl(text: string): URL {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new InputError("give the URL of a gateway's MCP route, like http://127.0.0.1:8080/mcp, with no password");
}

async function bridge(options: RemoteOptions, written: string): Promise<void> {
  const url = parseRouteUrl(written);
  const gateway = connect({ ...options, url: url.origin }, 'caller');
  const { StdioBridge } = await import('../../tools/mcp/stdio-bridge.js');
  await new StdioBridge({
    url,
    fetch: (_url, init) => gateway.fetch(url.pathname + url.search, init),
    input: process.stdin,
    output: process.stdout,
    warn(line) {
      warn(`cortexgate: ${line}`);
    },
  }).run(stopSignal());
}

export function connectCommand(program: CliCommand): void {
  program
    .command('connect <url>')
    .description("be a stdio MCP server that signs each message and passes it to a gateway's route")
    .option(
      '--as <name>',
      "sign with this name's key in keys/ beside the config (default: the one caller with a key there)",
    )
    .option('--key <file>', 'sign with this key file (env: CORTEXGATE_KEY)')
    .addOption(
      new Option(
        '--gateway <name>',
        "the gateway's name, to which signatures are bound (default: from the config)",
      ).env('CORTEXGATE_GATEWAY'),
    )
    .addOption(new Option('--ca <file>', 'trust this PEM authority for TLS').env('CORTEXGATE_CA'))
    .run(bridge);
}
