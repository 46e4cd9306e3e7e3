import { LRUCache } from 'lru-cache';
import type { Permit } from '../admission/permit.js';
import { type Name, parseName } from '../core/names.js';
import { orRefusal } from '../core/refusal.js';
import { type ResponseFilter, observeBody } from '../upstream/response-filters.js';
import { MESSAGE_ACTIONS } from '../policy/intent.js';
import { isPlainObject } from '../protocols/json-body.js';
import type { Hold } from '../store/hold.js';

const MAX_MESSAGES = 20_000;
const KEPT_MILLISECONDS = 7 * 86_400_000;
const MAX_ID_LENGTH = 256;
const MAX_PUSH_RESPONSE_BYTES = 64 * 1024;
const MAX_INBOX_BYTES = 8 * 1024 * 1024;

function fieldsOf(text: string): Record<string, unknown> {
  const value = orRefusal((): unknown => JSON.parse(text));
  return isPlainObject(value) ? value : {};
}

function keyOf(id: unknown): string | undefined {
  return typeof id === 'number' || (typeof id === 'string' && id.length <= MAX_ID_LENGTH) ? String(id) : undefined;
}

/** Who sent which I-Poll message, since an ACK names only the message. It is filled only where there is an outbound listener. */
export class MessageSenders {
  private readonly byId = new LRUCache<string, Name | 'several'>({
    maxSize: MAX_MESSAGES,
    sizeCalculation: () => 1,
    ttl: KEPT_MILLISECONDS,
  });

  of(id: unknown): Name | 'several' | undefined {
    const key = keyOf(id);
    return key === undefined ? undefined : this.byId.get(key);
  }

  /** Learns the id that the agent gives to a pushed message. */
  watchPush({ request: { identity: actor, actions } }: Permit): ResponseFilter | undefined {
    if (!actor || !MESSAGE_ACTIONS.includes(actions?.[0].intent.action ?? '')) return undefined;
    return observeBody(MAX_PUSH_RESPONSE_BYTES, (response) => {
      this.note(fieldsOf(response).id, actor.name);
    });
  }

  noteDelivery({ actor, action, response }: Hold): void {
    if (response && MESSAGE_ACTIONS.includes(action)) this.note(fieldsOf(response.body).id, actor.name);
  }

  /** Learns senders from the response to the agent's own pull or history call, the only source after a restart. */
  watchInbox(): ResponseFilter {
    return observeBody(MAX_INBOX_BYTES, (response) => {
      const { polls } = fieldsOf(response);
      for (const { id, from, from_agent } of Array.isArray(polls) ? polls.filter(isPlainObject) : []) {
        const sender = from ?? from_agent;
        this.note(id, typeof sender === 'string' ? parseName(sender.trim()) : undefined);
      }
    });
  }

  /** An agent may let senders choose message ids, so a peer must not be able to get another's ACK by reusing an id. */
  private note(id: unknown, sender: Name | undefined): void {
    const key = keyOf(id);
    if (key !== undefined && sender) this.byId.set(key, (this.byId.get(key) ?? sender) === sender ? sender : 'several');
  }
}
