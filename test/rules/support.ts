import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

export const LIMITS = {
  rules: [
    { when: 'args.amount > 50', then: 'ask' },
    { when: 'args.amount > 5000', then: 'deny', reason: 'Large refunds go through finance' },
  ],
};

/** A config edit that puts `intent` behind `POST /refunds`. */
export const guarding =
  (intent: object, route = {}) =>
  (config) => {
    config.policy.intents.refund = intent;
    config.policy.routes = [{ method: 'POST', path: '/refunds', action: 'refund', ...route }];
  };

export const refund = (rig: Rig, amount: unknown, actor = planner) => rig.bound(actor, 'POST', '/refunds', { amount });

export function sendText(rig: Rig, body: string, type = 'application/json', target = '/refunds') {
  return rig.send('POST', target, { ...planner.jis(), 'content-type': type }, body);
}

/** An MCP route at `/mcp` whose held calls are answered at once. */
export const withCalls =
  (calls: object, intents = {}) =>
  (config) => {
    Object.assign(config.policy.intents, { mcp_use: {}, ...intents });
    config.policy.routes = [{ path: '/mcp', protocol: 'mcp', action: 'mcp_use', hold_wait: '1ms', calls }];
  };

export async function rpc(rig: Rig, method: string, params: object, path = '/mcp') {
  const response = await rig.bound(planner, 'POST', path, { jsonrpc: '2.0', id: 1, method, params });
  return { ...response, decision: response.headers['cortex-decision'] };
}

export const callTool = (rig: Rig, name: string, args = {}) => rpc(rig, 'tools/call', { name, arguments: args });

export async function waitingHolds(rig: Rig) {
  return (await rig.admin('GET', '/holds?status=held')).json.holds;
}
