import { PROTOCOL_STARTERS, relationFlag, type StarterProtocol } from './starter-protocols.js';
import { SERVER_ACTION, serverPolicy, type StarterServer } from './starter-server.js';

export interface Starter {
  name: string;
  upstream: string;
  listen: string;
  admin: string;
  protocol?: StarterProtocol;
  shadow?: boolean;
  /** Where the server serves that protocol, if not at the usual path. */
  path?: string;
  /** An MCP server that the one route names, in place of `upstream`. */
  server?: StarterServer;
  /** A local client. With `listen`, an outbound listener signs for it. */
  caller?: { name: string; key: string; keyFile: string; listen?: string; gatewayUrl: string };
  /** Keep I-Poll messages for an agent that pulls, in place of `upstream`. With `listen`, sign its calls there. */
  mailbox?: { keyFile: string; listen?: string };
  /** Without keys, the config lists no actor and no operator. */
  keys?: { agent: string; operator: string; operatorName: string };
}

export const STARTER: Starter = {
  name: 'worker.aint',
  upstream: 'http://127.0.0.1:8000',
  listen: '127.0.0.1:8080',
  admin: '127.0.0.1:9901',
};

const scalar = (text: string): string => (/^(?:\/|[\w/][\w./:-]*\w)$/.test(text) ? text : JSON.stringify(text));
const entry = (name: string, key: string): string => `\n  ${scalar(name)}:\n    public_key: ${key}`;

const PLAIN_POLICY = `  # Your own actions, and the routes that carry them. An effect is allow, report, ask or deny.
  # intents:
  #   read_orders: { effect: allow }
  #   refund: { rules: [{ when: 'args.amount > 50', then: ask }] }
  #   docs: { required_posture: '#00000' } # open to unsigned requests
  # routes:
  #   - { method: GET, path: /orders/**, action: read_orders }
  #   - { method: POST, path: /refunds, action: refund, on_hold: wait }
  #   - { method: GET, path: /docs/**, action: docs }
`;

function callerSettings({ name, protocol, caller, server }: Starter): string {
  if (!caller) return '';
  const intents = protocol ? PROTOCOL_STARTERS[protocol].actions : 'ipoll_push, ipoll_push_task';
  const actor = `${entry(caller.name, caller.key)}\n    relation: { intents: [${server ? SERVER_ACTION : intents}] }`;
  if (caller.listen === undefined) return actor;
  return `${actor}

# For a client that cannot sign. Any program on this machine that calls this listener acts as ${caller.name}.
outbound:
  listen: ${scalar(caller.listen)}
  key: ${scalar(caller.keyFile)}
  peers:
    ${scalar(name)}: ${scalar(caller.gatewayUrl)}`;
}

function agentSettings({ name, upstream, mailbox, server }: Starter): string {
  if (server) return `# The gateway's name, to which callers bind their signatures.\nname: ${scalar(name)}`;
  if (!mailbox) {
    return `# The agent behind this gateway, and its address. Let only the gateway reach that address.
name: ${scalar(name)}
upstream: ${scalar(upstream)}`;
  }
  const outbound = `outbound: { listen: ${scalar(mailbox.listen ?? '127.0.0.1:8081')}, key: ${scalar(mailbox.keyFile)} }`;
  return `# The agent behind this gateway. It serves no HTTP: the gateway keeps its messages until it pulls them.
name: ${scalar(name)}
mailbox: true
# To give other actors a mailbox here, name them, or all of them with "*".
# also_serves: [helper.aint]

# For an agent that cannot sign its responses, such as one on AInternet's Python package.
# Any program on this machine that calls this listener acts as ${name}.
${mailbox.listen === undefined ? '# ' : ''}${outbound}`;
}

function ownPolicy({ protocol, path, server }: Starter): string {
  if (server) return serverPolicy(server);
  const guarded = protocol && PROTOCOL_STARTERS[protocol];
  return guarded ? guarded.policy(scalar(path ?? guarded.path)) : PLAIN_POLICY;
}

/** What `init` writes. `config/cortexgate.yaml` is this, without keys. */
export function starterConfig(starter: Starter): string {
  const { name, listen, admin, keys, protocol, mailbox, server, shadow } = starter;
  return `# Paths are relative to this file, and \${NAME} in a value reads the environment.
# A running gateway picks up changes. Check them with: cortexgate policy validate

${agentSettings(starter)}

# shadow stops nothing, and records the traffic for: cortexgate policy suggest
# enforce holds and rejects.
mode: ${shadow ? 'shadow' : 'enforce'}

# Where callers connect, and where health, metrics and the admin API are served.
listen: ${scalar(listen)}
admin: ${scalar(admin)}
# tls: { cert: tls.crt, key: tls.key }

# The gateway's own key, its holds and its receipts. One process at a time.
state: ./state

# sign-ahead writes a signed receipt before forwarding. durable also syncs it to disk.
audit: sign-ahead

# Who may approve holds, grant relations and revoke keys. Keep their private keys from the agent.
# Add one with: cortexgate actors add NAME.saint --operator
operators:${keys ? entry(keys.operatorName, keys.operator) : ' {}'}

# Who may call. The messages of an actor without a relation are held for an operator.
# Add one with: cortexgate actors add NAME ${server ? `--intents ${SERVER_ACTION}` : relationFlag(protocol)}
actors:${keys ? entry(name, keys.agent) + callerSettings(starter) : ' {}'}

policy:
  # A request that matches no route is rejected. I-Poll's routes are built in.
  default: deny

  # Keep this. Without it, every caller would need an attester to vouch for its timing, which HTTP cannot prove.
  waive_timing: true
${mailbox ? '' : `\n${ownPolicy(starter)}`}`;
}
