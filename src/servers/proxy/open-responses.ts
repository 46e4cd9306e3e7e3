import type { ServerResponse } from 'node:http';
import { assess } from '../../admission/admit.js';
import type { Evaluator } from '../../admission/evaluator.js';
import type { Permit } from '../../admission/permit.js';
import { noRoute } from '../../admission/refusals.js';
import { type Classification, type ProvenRequest, receivedAgain, type RequestSoFar } from '../../admission/request.js';
import { classifyByRoute, classifyCall, hasOpenAction, routeOf } from '../../admission/routes.js';
import { shadowCoversActions } from '../../admission/shadow.js';
import type { LiveConfig } from '../../config/live-config.js';
import type { Snapshot } from '../../config/snapshot.js';
import { BackgroundTask } from '../../core/background-task.js';
import type { Directory } from '../../evidence/directory.js';
import { onClose } from '../../http/on-close.js';

/** How long a stream outlives a failure to check it, such as a restart or a failover of the database. */
const MAX_UNCHECKED_MILLISECONDS = 30_000;

export interface OpenResponse {
  response: ServerResponse;
  permit: Permit;
  /** It has no natural end: a streamed route, a WebSocket or an event stream. */
  isStream: boolean;
  /** The config under which it was last allowed, if that is not the permit's. */
  allowedUnder?: Snapshot;
  /** When its checks began to fail, by `performance.now()`. */
  uncheckedSince?: number;
}

/** A large body is dropped once the agent has it. Its call then counts as first read, on a route of the same protocol. */
function classifyAgain(request: ProvenRequest, { http, route, call }: RequestSoFar): Classification {
  if (http.body || route?.stream || !call) return classifyByRoute(request);
  const current = routeOf(request)?.entry;
  if (!current || current.adapter?.hasSessions !== route?.adapter?.hasSessions) throw noRoute();
  return classifyCall(request, current, call);
}

/** The responses that are still being sent. Any is cut when its caller's key ends, and a stream also when the policy would refuse it. */
export class OpenResponses {
  readonly task: BackgroundTask;
  /**
   * An entry is emptied when its response closes. What is deleted from a long-lived Set stays in memory until the next
   * full garbage collection, and keeping every request that long costs a sixth of the throughput.
   */
  private readonly entries = new Set<{ open: OpenResponse | undefined }>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly directory: Directory,
    private readonly config: LiveConfig,
    private readonly onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.endDisallowed(), onError);
  }

  get size(): number {
    return this.entries.size;
  }

  add(open: OpenResponse): void {
    const entry: { open: OpenResponse | undefined } = { open };
    this.entries.add(entry);
    onClose(open.response, () => {
      entry.open = undefined;
      this.entries.delete(entry);
    });
  }

  private async endDisallowed(): Promise<void> {
    for (const { open } of [...this.entries]) {
      if (!open || this.task.isStopped) continue;
      if (!(await this.mayGoOn(open)) && !open.response.writableFinished) open.response.destroy();
    }
  }

  /**
   * A plain request that cannot be checked was decided once, and may finish. A stream gets a limited time, and none once
   * the config has changed, since that change may have withdrawn it.
   */
  private async mayGoOn(open: OpenResponse): Promise<boolean> {
    const [snapshot, started] = [this.config.current, performance.now()];
    try {
      const allowed = await this.isAllowed(open, snapshot);
      open.allowedUnder = snapshot;
      open.uncheckedSince = undefined;
      return allowed;
    } catch (error) {
      if (!open.isStream) return true;
      this.onError(error);
      open.uncheckedSince ??= started;
      const isSameConfig = (open.allowedUnder ?? open.permit.snapshot).hash === snapshot.hash;
      return isSameConfig && performance.now() - open.uncheckedSince < MAX_UNCHECKED_MILLISECONDS;
    }
  }

  /** The request keeps the approvals and the attestation that it was admitted with. Throws if it cannot tell. */
  private async isAllowed({ permit: { request }, isStream }: OpenResponse, snapshot: Snapshot): Promise<boolean> {
    const { identity, shadowed, actions = [], airlock, airlocked } = request;
    const current = actions.map((action) => ({
      ...action,
      intent: snapshot.intents.get(action.intent.action) ?? action.intent,
    }));
    if (shadowed && shadowCoversActions(snapshot, current)) return true;
    if (identity?.signer && !(await this.directory.isValid(snapshot, identity.signer))) return false;
    if (!isStream) return true;
    // A subscription ends with its token. The response to a call is left to finish, since the call has run.
    const subscribes = request.http.method === 'GET' || request.call?.subscribes;
    if (subscribes && Date.now() >= (identity?.expiresAt ?? Infinity)) return false;
    const { evaluation, refusal } = await assess(
      { ...receivedAgain(request, snapshot), airlocked: airlock !== undefined || airlocked, charged: true },
      {
        authenticate: () => identity,
        isOpen: hasOpenAction,
        classify: (proven) => classifyAgain(proven, request),
        evaluator: this.evaluator,
      },
    );
    if (refusal?.code === 'unavailable') throw refusal;
    return evaluation?.verdict.decision === 'admit';
  }
}
