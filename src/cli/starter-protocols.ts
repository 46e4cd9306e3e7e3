import { MCP_GUARDS } from './starter-server.js';

/** The end of a starter config's `policy` block for a route at `path`, the usual path, and the actions that a caller's relation must cover. */
export const PROTOCOL_STARTERS = {
  mcp: {
    actions: 'mcp_use, use_tools, read_docs, pay',
    path: '/mcp',
    policy: (path: string) => `  # Each has the default floor, so a caller needs a relation that covers it.
  intents:
    # A session needs many of these, so approving one would not help.
    mcp_use: { on_shortfall: reject }
    # Each call waits for approval.
    use_tools: { effect: ask }
    read_docs: {}
    # Each call of the financial class waits for a person.
    pay: { class: financial }

  routes:
    - path: ${path}
      protocol: mcp
      # For what does no work: initialize, lists, ping, notifications and event streams.
      action: mcp_use
${MCP_GUARDS}
      # An exact name beats *. Put your server's tools here, and check them with: cortexgate policy validate --live
      calls:
        'tools/call:get_order': read_docs
        'tools/call:refund': pay
        'tools/call:*': use_tools
        'tasks/*': mcp_use
        'resources/read:*': read_docs
        'resources/subscribe:*': read_docs
        'prompts/get:*': read_docs
`,
  },
  a2a: {
    actions: 'a2a_use, a2a_send, a2a_cancel',
    path: '/',
    policy: (
      path: string,
    ) => `  # Each has the default floor, so a caller needs a relation that covers it. The agent card is open.
  intents:
    a2a_use: { on_shortfall: reject }
    # A send causes work. Like an I-Poll TASK, it waits for a SNAFT channel or an operator.
    a2a_send: { require_snaft: true }
    a2a_cancel: {}
    # This makes the agent call an address that the caller chose. Grant it sparingly.
    a2a_push: {}

  routes:
    # Where the agent serves JSON-RPC, REST or both. If it has two such paths, give each a route.
    - path: ${path}
      protocol: a2a
      # For what does no work: reading tasks, and subscribing to them.
      action: a2a_use
      # A task belongs to the actor that made it.
      own_tasks: true
      # Python's client gives up after 5 s, so it must be told of a hold before that.
      hold_wait: 4s
      # The names of A2A 1.0 stand for the 0.3 and REST forms too.
      calls:
        SendMessage: a2a_send
        SendStreamingMessage: a2a_send
        CancelTask: a2a_cancel
        CreateTaskPushNotificationConfig: a2a_push
        DeleteTaskPushNotificationConfig: a2a_push
        GetTaskPushNotificationConfig: a2a_push
        ListTaskPushNotificationConfigs: a2a_push
`,
  },
};

export type StarterProtocol = keyof typeof PROTOCOL_STARTERS;

/** The flag of `actors add` that grants exactly the actions that a starter config's caller needs. */
export function relationFlag(protocol: StarterProtocol | undefined): string {
  return protocol ? `--intents ${PROTOCOL_STARTERS[protocol].actions.replaceAll(' ', '')}` : '--relation';
}
