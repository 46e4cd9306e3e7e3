import { Rig } from '../support/rig.js';
import { planner, stranger } from '../support/actors.js';
import { mcpPolicy, post, serve } from './support.js';

export const tool = (name, description = name) => ({ name, description, inputSchema: { type: 'object' } });

export const FRAMES = {
  json: (text) => ['application/json', text],
  events: (text) => ['text/event-stream', `event: message\r\nid: 7\r\ndata: ${text}\r\n\r\n`],
};

/** An MCP server that answers each call with `result`, which returns an object or JSON text. */
export class FakeServer {
  result: (call) => unknown = () => ({ content: [] });
  /** Set to write the response by hand. */
  respond?: (response, call) => unknown;
  readonly calls: any[] = [];

  constructor(private readonly frame = FRAMES.json) {}

  listen() {
    return serve(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const call = body ? JSON.parse(body) : {};
      this.calls.push(call);
      if (this.respond) return this.respond(response, call);
      const result = this.result(call);
      const written = typeof result === 'string' ? result : JSON.stringify(result);
      const [type, text] = this.frame(`{"jsonrpc":"2.0","id":${JSON.stringify(call.id)},"result":${written}}`);
      return response.writeHead(200, { 'content-type': type }).end(text);
    });
  }
}

/** `mcpPolicy` with these keys on its route. The stranger may do all that the planner may. */
export const guardedPolicy = (upstream, keys, edit?) => (config) => {
  mcpPolicy(config);
  config.upstream = upstream;
  config.actors[stranger.name].relation = { intents: ['*'] };
  Object.assign(config.policy.routes[0], keys).calls['tasks/*'] = 'use_tools';
  edit?.(config);
};

export async function startGuarded(keys, { frame = FRAMES.json, edit }: any = {}) {
  const server = new FakeServer(frame);
  return { server, rig: await Rig.start(guardedPolicy(await server.listen(), keys, edit)) };
}

/** Makes a call, and adds the message that answers it to the response. */
export async function rpc(rig: Rig, method, params?, actor = planner) {
  const response = await post(rig, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {}, actor);
  return { ...response, ...JSON.parse(/^data: (.+)/m.exec(response.text)?.[1] ?? response.text) };
}

export const listed = async (rig: Rig, params?, actor = planner) =>
  (await rpc(rig, 'tools/list', params, actor)).result.tools.map(({ name }) => name);

export const decisionOn = async (rig: Rig, name) => (await rpc(rig, 'tools/call', { name })).headers['cortex-decision'];
export const withheld = async (rig: Rig) => (await rig.admin('GET', '/tools')).json.tools;
export const accept = (rig: Rig, { route, name, hash }) => rig.admin('POST', '/tools/accept', { route, name, hash });
