import type { Permit } from '../../admission/permit.js';
import type { Reconsideration } from '../../admission/reconsider.js';
import { isShadowed } from '../../admission/shadow.js';
import type { LiveConfig } from '../../config/live-config.js';
import { BackgroundTask } from '../../core/background-task.js';
import type { Exchange } from '../../http/exchange.js';

export interface OpenResponse {
  exchange: Exchange;
  permit: Permit;
  /** It has no natural end: a streamed route, a WebSocket or an event stream. */
  endless: boolean;
}

/** The admitted requests that are still being answered. Any ends with its actor's key; an endless one also when the policy would refuse it. */
export class OpenResponses {
  readonly task: BackgroundTask;
  private readonly open = new Set<OpenResponse>();

  constructor(
    private readonly reconsideration: Reconsideration,
    private readonly config: LiveConfig,
    onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.endDisallowed(), onError);
  }

  get size(): number {
    return this.open.size;
  }

  add(answer: OpenResponse): void {
    this.open.add(answer);
    answer.exchange.response.on('close', () => this.open.delete(answer));
  }

  private async endDisallowed(): Promise<void> {
    for (const answer of [...this.open]) {
      const { response } = answer.exchange;
      // A stream that cannot be checked is ended. A plain request was decided once and for all, and may finish.
      const allowed = await this.allows(answer).catch(() => !answer.endless);
      if (!allowed && !response.writableFinished) response.destroy();
    }
  }

  private async allows({ permit, endless }: OpenResponse): Promise<boolean> {
    const snapshot = this.config.current;
    const intent = snapshot.intents.get(permit.action ?? '');
    if (permit.shadow && isShadowed(snapshot, intent?.class ? [intent.class] : [])) return true;
    if (!(await this.reconsideration.actorStands(snapshot, permit))) return false;
    return !endless || this.reconsideration.stillAdmits(snapshot, permit);
  }
}
