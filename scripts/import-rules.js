// The rule behind the linter's check of the architecture. docs/architecture.md describes the layers.
import { dirname, join, relative, sep } from 'node:path';

const SOURCE = join(import.meta.dirname, '../src');

/**
 * The folders of src/, top down, each with the files that other folders may import. Imports point down this list, never
 * up. `*` stands for any file, or for any folder.
 */
export const LAYERS = {
  cli: '',
  tools: `demo/environment demo/run-scenarios demo/suggestions load/generator load/tally load/workload mcp/live-check
    mcp/server-offer mcp/stdio-bridge policy/case-file policy/covered-calls policy/replay policy/run-cases policy/suggest
    policy/suggested-config policy/way-to-sign`,
  kubernetes: `annotations injector manifest resources mesh/pod-identity mesh/revocation-list sidecar/environment
    sidecar/ipv4-fallback sidecar/tasks`,
  app: 'accept-loss assemble back-up start-gateway',
  servers: `message-senders pod-state server */server admin/endpoints/budgets admin/endpoints/hold-decisions
    admin/endpoints/holds admin/endpoints/owner-view admin/endpoints/passkeys admin/endpoints/relations
    admin/endpoints/revocations admin/endpoints/sign-in outbound/listeners outbound/outbound-key outbound/own-gateway
    proxy/open-responses`,
  traffic: 'path-templates recorder shapes summary',
  notifications: 'activity-event fair-share feed notifier webhook-sender',
  holds: `approvals approvers decision-tallies delivery grant-scope passes previews queue reevaluator review search
    steps views`,
  mailbox: 'inbox mailbox new-message views',
  upstream: `agent-card destination public-url record-response relay request-body response-filters response-headers
    rewrite-messages stream-proxy upstream watch-messages`,
  stdio: 'exact-numbers message-stream server-process',
  admission: `admit advice agent-headers evaluator listing permit refusals request routes sample-call shadow
    signatures source tokens`,
  http: 'body-reader exchange listener on-close reset response tick-batcher',
  client: 'claims cortex documents errors evidence holds ipoll key-location key-pairs snaft transport',
  evidence: `challenges channels directory end-lapsed facts-of hub kind loader owner-settings passkeys relations
    revocations shared-secret sign-ins snaft subjects webauthn claims/claimed-names claims/claims
    claims/public-network claims/records claims/rotation claims/verifier documents/documents documents/records
    documents/view tokens/issuers tools/pins tools/view`,
  receipts: `chain checkpoint committer csv folder-ranges listed owners-at-upgrade receipt reconcile segments tail
    verify search/filter search/receipt-index search/search`,
  store: `append-file archive backup budgets change-of-store commit hold loss message preconditions records
    shared-store-file state-folder store postgres/dump postgres/open sqlite/sqlite-store`,
  telemetry: 'log metrics traces',
  config: `affected-actors certificates compile-services config-keys destinations identity-schema limits-schema
    live-config load-config outbound-schema peers policy-schema schema server-command site-schema snapshot values
    vouched-names yaml-file`,
  expressions: 'compile',
  network: 'connector proxy-settings',
  protocols: `a2a a2a-paths a2a-tasks adapter call-table canonical-json ipoll json-body json-rpc key-spelling mailbox
    mcp-headers mcp-methods mcp-tasks path-index path-readings plain-wait protocol-interface registry request-values
    route route-table server-message target task-ids`,
  proof: 'bearer documents ed25519 identity-document key-file keys name-template prove registry sign-request',
  policy: `advice autonomy budget derive-posture evaluate expression facts intent keys-read rules shown shown-text
    verdict`,
  core: '*',
};

const ORDER = Object.keys(LAYERS);
/** The library runs in callers' programs, so it must not reach a store or a config. */
const CLIENT_MAY_IMPORT = ['network', 'proof', 'policy', 'protocols', 'core'];

function placeOf(file) {
  const [layer, ...rest] = relative(SOURCE, file).split(sep);
  return { layer, file: rest.join('/').replace(/\.[jt]s$/, '') };
}

function problemWith(from, to) {
  if (from.layer === to.layer) return undefined;
  if (!ORDER.includes(from.layer)) return `Add ${from.layer} to LAYERS.`;
  if (ORDER.indexOf(to.layer) < ORDER.indexOf(from.layer)) return `${to.layer} is not a layer below ${from.layer}.`;
  if (from.layer === 'client' && !CLIENT_MAY_IMPORT.includes(to.layer)) return `The library must not use ${to.layer}.`;
  const exposed = LAYERS[to.layer].split(/\s+/);
  const names = ['*', to.file, to.file.replace(/^[^/]+/, '*')];
  return names.some((name) => exposed.includes(name)) ? undefined : `${to.file} is private to ${to.layer}.`;
}

export const layersRule = {
  create: (context) => ({
    'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType'({ source }) {
      if (!source?.value?.startsWith('.')) return;
      const message = problemWith(placeOf(context.filename), placeOf(join(dirname(context.filename), source.value)));
      if (message) context.report({ node: source, message });
    },
  }),
};
