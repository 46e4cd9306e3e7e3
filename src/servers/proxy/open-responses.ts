import type { ServerResponse } from 'node:http';
import { assess } from '../../admission/admit.js';
import type { Evaluator } from '../../admission/evaluator.js';
import type { Permit } from '../../admission/permit.js';
import { receivedAgain } from '../../admission/request.js';
import { classifyByRoute, hasOpenAction } from '../../admission/routes.js';
import { shadowCoversActions } from '../../admission/shadow.js';
import type { LiveConfig } from '../../config/live-config.js';
import { BackgroundTask } from '../../core/background-task.js';
import type { Directory } from '../../evidence/directory.js';

export interface OpenResponse {
  response: ServerResponse;
  permit: Permit;
  /** It has no natural end: a streamed route, a WebSocket or an event stream. */
  isStream: boolean;
}

/** The responses that are still being sent. Any is cut when its caller's key ends, and a stream also when the policy would refuse it. */
export class OpenResponses {
  readonly task: BackgroundTask;
  private readonly open = new Set<OpenResponse>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly directory: Directory,
    private readonly config: LiveConfig,
    onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.endDisallowed(), onError);
  }

  get size(): number {
    return this.open.size;
  }

  add(open: OpenResponse): void {
    this.open.add(open);
    open.response.on('close', () => this.open.delete(open));
  }

  private async endDisallowed(): Promise<void> {
    for (const open of [...this.open]) {
      // A stream that cannot be checked is ended. A plain request was decided once, and may finish.
      const allowed = await this.isAllowed(open).catch(() => !open.isStream);
      if (!allowed && !open.response.writableFinished) open.response.destroy();
    }
  }

  /** The request keeps the approvals and the attestation that it was admitted with. */
  private async isAllowed({ permit: { request }, isStream }: OpenResponse): Promise<boolean> {
    const snapshot = this.config.current;
    const { identity, shadowed, actions = [], airlock, airlocked } = request;
    const current = actions.map((action) => ({
      ...action,
      intent: snapshot.intents.get(action.intent.action) ?? action.intent,
    }));
    if (shadowed && shadowCoversActions(snapshot, current)) return true;
    if (identity?.signer && !(await this.directory.isValid(snapshot, identity.signer))) return false;
    if (!isStream) return true;
    const { evaluation } = await assess(
      { ...receivedAgain(request, snapshot), airlocked: airlock !== undefined || airlocked },
      { authenticate: () => identity, isOpen: hasOpenAction, classify: classifyByRoute, evaluator: this.evaluator },
    );
    return evaluation?.verdict.decision === 'admit';
  }
}
