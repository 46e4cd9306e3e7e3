import { requireName } from '../core/names.js';
import type { CheckAnswer, PermissionsAnswer, ResolveAnswer } from '../policy/advice.js';
import { ConnectionError, PermissionDenied } from './errors.js';
import { type Connection, withQuery } from './transport.js';

export interface CheckOptions {
  /** The recipient; by default the gateway's own agent. */
  target?: string;
  /** A floor such as `#24358`. It adds to a known action's floor, and gives an unknown action one. */
  requiredPosture?: string;
  /** What rules see as `args`. A string is taken as JSON text. */
  args?: object | string;
  /** The path of the MCP or A2A route, if several have the call. */
  route?: string;
}

/** Asks what the gateway would decide now. The response is advisory, and does not admit any request. */
export class Cortex {
  constructor(private readonly connection: Connection) {}

  /** `action` may also be an MCP or A2A call, such as `tools/call:refund` or `SendMessage`. */
  async check(agent: string, action: string, options: CheckOptions = {}): Promise<CheckAnswer> {
    const { target, requiredPosture, route } = options;
    const args = typeof options.args === 'object' ? JSON.stringify(options.args) : options.args;
    const query = { agent: requireName(agent), action, target, required_posture: requiredPosture, args, route };
    const response = await this.connection.call<CheckAnswer>('GET', withQuery('/api/cortex/check', query));
    if (typeof response.allowed === 'boolean') return response;
    throw new ConnectionError(`${this.connection.url} did not answer as Cortex does: check the address`);
  }

  /** Returns if the action is allowed. Throws `PermissionDenied` if it is not, and another error if the check fails. */
  async require(agent: string, action: string, options?: CheckOptions): Promise<CheckAnswer> {
    const response = await this.check(agent, action, options);
    if (!response.allowed) throw new PermissionDenied(response);
    return response;
  }

  async permissions(agent: string): Promise<PermissionsAnswer> {
    return this.connection.call('GET', `/api/cortex/permissions/${requireName(agent)}`);
  }
}

export class Ains {
  constructor(private readonly connection: Connection) {}

  /** A name's key, and whether its route meets the floor of `action`, by default `ipoll_push`. */
  async resolve(name: string, { action }: { action?: string } = {}): Promise<ResolveAnswer> {
    return this.connection.call('GET', withQuery(`/api/ains/resolve/${requireName(name)}`, { action }));
  }
}
