import type { Permit } from '../admission/permit.js';
import type { Reconsideration } from '../admission/reconsider.js';
import { isShadowed } from '../admission/shadow.js';
import type { LiveConfig } from '../config/live-config.js';
import { Chore } from '../core/chore.js';
import { Roster } from '../core/roster.js';
import type { Exchange } from './exchange.js';

export interface OpenAnswer {
  exchange: Exchange;
  permit: Permit;
  /** It has no natural end: a streamed route, a WebSocket or an event stream. */
  endless: boolean;
}

/** The admitted requests that are still being answered. Any ends with its actor's key; an endless one also when the policy would refuse it. */
export class OpenAnswers {
  readonly chore: Chore;
  private readonly open = new Roster<OpenAnswer>();

  constructor(
    private readonly reconsideration: Reconsideration,
    private readonly config: LiveConfig,
    onError: (error: unknown) => void,
  ) {
    this.chore = new Chore(() => this.endDisallowed(), onError);
  }

  get size(): number {
    return this.open.size;
  }

  add(answer: OpenAnswer): void {
    answer.exchange.response.on('close', this.open.add(answer));
  }

  private async endDisallowed(): Promise<void> {
    for (const answer of this.open.members()) {
      const { response } = answer.exchange;
      // A stream that cannot be checked is ended. A plain request was decided once and for all, and may finish.
      const allowed = await this.allows(answer).catch(() => !answer.endless);
      if (!allowed && !response.writableFinished) response.destroy();
    }
  }

  private async allows({ permit, endless }: OpenAnswer): Promise<boolean> {
    const snapshot = this.config.current;
    const intent = snapshot.intents.get(permit.action ?? '');
    if (permit.shadow && isShadowed(snapshot, intent?.class ? [intent.class] : [])) return true;
    if (!(await this.reconsideration.actorStands(snapshot, permit))) return false;
    return !endless || this.reconsideration.stillAdmits(snapshot, permit);
  }
}
