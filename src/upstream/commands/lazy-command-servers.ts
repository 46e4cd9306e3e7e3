import type { Permit } from '../../admission/permit.js';
import type { LiveConfig } from '../../config/live-config.js';
import type { ServerCommand } from '../../config/server-command.js';
import { asRefusal } from '../../core/refusal.js';
import type { Log } from '../../telemetry/log.js';
import type { ResponseHandler } from '../relay.js';
import type { CommandServers } from './command-servers.js';

const NOTHING_TO_CONTROL = { pause: () => undefined, resume: () => undefined, abort: () => undefined };

/** Loads the MCP SDK at the first request to a route with a `command`, so that other gateways do not pay for it. */
export class LazyCommandServers {
  private loading: Promise<CommandServers> | undefined;

  constructor(
    private readonly config: LiveConfig,
    private readonly log: Log,
  ) {}

  dispatch(permit: Permit, command: ServerCommand, handler: ResponseHandler): void {
    this.loading ??= import('./command-servers.js').then((loaded) => new loaded.CommandServers(this.config, this.log));
    this.loading
      .then((servers) => {
        servers.dispatch(permit, command, handler);
      })
      .catch((error: unknown) => {
        handler.onResponseError(NOTHING_TO_CONTROL, asRefusal(error));
      });
  }

  async close(): Promise<void> {
    await (await this.loading)?.close();
  }
}
