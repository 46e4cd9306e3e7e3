import { Agent } from 'undici';
import { splitUrl } from '../core/split-url.js';
import type { LiveConfig } from '../config/live-config.js';
import { newId } from '../core/ids.js';
import { codeOf } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import type { Directory } from '../evidence/directory.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import { keyPairOf } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { signRequest } from '../proof/sign-request.js';
import { sharedSecret } from '../store/secrets.js';
import type { Store } from '../store/store.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { type Notification, NOTIFICATION_FORMATS } from './notification-format.js';
import { isTooOld, notifyAddress, type Outbox, OUTBOXES } from './outbox.js';

const MOST_AT_ONCE = 16;
const TIMEOUT_MILLISECONDS = 5000;
const LEASE_MILLISECONDS = TIMEOUT_MILLISECONDS + 2000;
const PAUSE = { shortest: 1000, longest: 60_000 };
const LONGEST_BACKOFF_MILLISECONDS = 300_000;

interface Parts {
  config: LiveConfig;
  store: Store;
  directory: Directory;
  metrics: Metrics;
  log: Log;
}

/** Sends what is in the outboxes as signed webhooks, at least once each. A slow address keeps no other waiting. */
export class WebhookSender {
  private readonly dispatcher = new Agent();
  private readonly underWay = new Map<Name, Promise<void>>();
  /** One key for all replicas, so that a receiver can pin it. */
  private readonly seed: () => Promise<Buffer>;

  constructor(private readonly parts: Parts) {
    this.seed = sharedSecret(parts.store, 'notification');
  }

  async publicKey(): Promise<PublicKey> {
    return keyPairOf(this.parts.config.current.config.name, await this.seed()).key;
  }

  async sendDue(): Promise<void> {
    const { store, log } = this.parts;
    for (const { recipient, dueAt } of await store.list(OUTBOXES)) {
      if (dueAt > Date.now() || this.underWay.has(recipient) || this.underWay.size >= MOST_AT_ONCE) continue;
      const sent = this.sendTo(recipient).catch((error: unknown) => {
        log.error({ err: error, recipient }, 'sending a notification failed');
      });
      this.underWay.set(
        recipient,
        sent.finally(() => this.underWay.delete(recipient)),
      );
    }
  }

  /** A letter that this cuts short stays in its outbox. */
  async close(): Promise<void> {
    await this.dispatcher.destroy();
    await Promise.all(this.underWay.values());
  }

  private async sendTo(recipient: Name): Promise<void> {
    const { store, metrics } = this.parts;
    const letter = await this.takeLetter(recipient);
    if (!letter) return;
    const result = isTooOld(letter, Date.now()) ? 'dropped' : await this.post(recipient, letter);
    metrics.notifications.inc({ result });
    await store.transaction(async (transaction) => {
      const outbox = await transaction.get(OUTBOXES, recipient);
      if (outbox?.sending?.id !== letter.id) return;
      const pause = Math.min(Math.max(outbox.pause * 2, PAUSE.shortest), PAUSE.longest);
      const backoff = Math.min(1000 * 2 ** (outbox.attempts - 1), LONGEST_BACKOFF_MILLISECONDS);
      const changes: Partial<Outbox> =
        result === 'failed'
          ? { dueAt: Date.now() + backoff }
          : { sending: undefined, attempts: 0, pause, dueAt: Date.now() + pause };
      await transaction.put(OUTBOXES, { ...outbox, ...changes });
    });
  }

  /** Leases the next letter, so that no other replica sends it meanwhile. An outbox that stayed empty for its pause is removed. */
  private takeLetter(recipient: Name): Promise<Outbox['sending']> {
    return this.parts.store.transaction(async (transaction) => {
      const now = Date.now();
      const outbox = await transaction.get(OUTBOXES, recipient);
      if (!outbox || outbox.dueAt > now) return undefined;
      const sending = outbox.sending ?? (outbox.waiting && { ...outbox.waiting, id: newId('n'), since: now });
      const waiting = outbox.sending && outbox.waiting;
      if (sending)
        await transaction.put(OUTBOXES, {
          ...outbox,
          sending,
          waiting,
          attempts: outbox.attempts + 1,
          dueAt: now + LEASE_MILLISECONDS,
        });
      else await transaction.remove(OUTBOXES, outbox);
      return sending;
    });
  }

  private async post(recipient: Name, letter: Notification): Promise<'sent' | 'failed' | 'dropped'> {
    const { config, directory, log } = this.parts;
    const snapshot = config.current;
    const address = notifyAddress(snapshot, recipient);
    if (!address || !(await directory.lookUp(snapshot, recipient))) return 'dropped';
    const gateway = snapshot.config.name;
    const url = new URL(address.url);
    const body = Buffer.from(JSON.stringify(NOTIFICATION_FORMATS[address.format](gateway, recipient, letter)));
    const proof = signRequest(gateway, fastestEd25519().signer(await this.seed()), {
      method: 'POST',
      target: url.pathname + url.search,
      body,
      tag: recipient,
    });
    const headers = { ...proof, 'content-type': 'application/json', 'idempotency-key': letter.id };
    let cause: string | number;
    try {
      const answer = await this.dispatcher.request({
        ...splitUrl(url),
        method: 'POST',
        headers,
        body,
        signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
      });
      await answer.body.dump().catch(() => undefined);
      if (answer.statusCode < 300) return 'sent';
      cause = answer.statusCode;
    } catch (error) {
      cause = codeOf(error) ?? 'no answer';
    }
    // The address is not logged: a Slack webhook's path is its password.
    log.warn({ recipient, cause }, 'a notification was not taken, and will be sent again');
    return 'failed';
  }
}
