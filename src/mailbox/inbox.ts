import type { Permit } from '../admission/permit.js';
import type { Revocations } from '../evidence/revocations.js';
import type { Committer } from '../receipts/committer.js';
import type { HistoryFilter, MessageReader, StoredMessage } from '../store/message.js';
import { actorOf } from './new-message.js';

/** How long pulled messages stay hidden from other pulls if the gateway dies before it has sent them. */
const LEASE_MILLISECONDS = 60_000;
const MAX_PAGE_BYTES = 1024 * 1024;

/** Hands an admitted caller the messages of its own mailbox. */
export class Inbox {
  constructor(
    private readonly messages: MessageReader,
    private readonly committer: Committer,
    private readonly revocations: Revocations,
  ) {}

  /** Leaves the messages unread. */
  peek(permit: Permit, limit: number): Promise<StoredMessage[]> {
    return this.messages.unread(actorOf(permit), { limit, maxBytes: MAX_PAGE_BYTES }, Date.now());
  }

  /**
   * Leases the oldest unread messages, so that no other pull gets them. Call `finish` afterwards. Marking them read here
   * would lose them if the gateway died before its response was sent.
   */
  async take(permit: Permit, limit: number): Promise<StoredMessage[]> {
    const actor = actorOf(permit);
    // Most pulls find nothing, and need no transaction.
    if (!(await this.messages.hasUnread(actor, 1, Date.now()))) return [];
    return this.committer.change(async ({ transaction: { messages } }) => {
      const now = Date.now();
      const taken = await messages.unread(actor, { limit, maxBytes: MAX_PAGE_BYTES }, now);
      const ids = taken.map(({ id }) => id);
      if (ids.length > 0) await messages.lease(ids, now + LEASE_MILLISECONDS);
      return taken;
    });
  }

  /** Marks what `take` returned as read if it was sent, and otherwise leaves it for the next pull. */
  async finish(taken: readonly StoredMessage[], wasSent: boolean): Promise<void> {
    const ids = taken.map(({ id }) => id);
    if (ids.length === 0) return;
    await this.committer.change(({ transaction: { messages } }) =>
      wasSent ? messages.markRead(ids) : messages.lease(ids, 0),
    );
  }

  history(permit: Permit, filter: HistoryFilter & { limit: number }): Promise<StoredMessage[]> {
    return this.messages.history(actorOf(permit), { ...filter, maxBytes: MAX_PAGE_BYTES }, Date.now());
  }

  countUnread(permit: Permit): Promise<number> {
    return this.messages.countUnread(actorOf(permit), Date.now());
  }

  /** A revoked key may have been stolen, so what it sent is no longer pulled. The history still shows it. */
  async rejectRevoked(): Promise<void> {
    const revoked = (await this.revocations.list()).map(({ name }) => name);
    if (revoked.length === 0) return;
    for (const actor of await this.messages.withPending(revoked, Date.now())) {
      await this.committer.change(async ({ transaction, addReceipt }) => {
        const count = await transaction.messages.rejectPending(actor);
        if (count > 0) addReceipt({ event: 'message', step: 'rejected', actor, detail: { count } });
      });
    }
  }
}
