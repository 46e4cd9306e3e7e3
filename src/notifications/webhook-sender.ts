import { Agent } from 'undici';
import type { LiveConfig } from '../config/live-config.js';
import { newId } from '../core/ids.js';
import { codeOf } from '../core/input-error.js';
import type { Lease, LeasedQueue } from '../core/lease-loop.js';
import type { Name } from '../core/names.js';
import { splitUrl } from '../core/split-url.js';
import type { Directory } from '../evidence/directory.js';
import { sharedSecret } from '../evidence/shared-secret.js';
import { connector } from '../network/connector.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import { keyPairOf } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { signRequest } from '../proof/sign-request.js';
import type { Committer } from '../receipts/committer.js';
import type { RecordReader } from '../store/records.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { NOTIFICATION_FORMATS } from './notification-format.js';
import { isTooOld, notifyAddress, type Outbox, OUTBOXES } from './outbox.js';

const TIMEOUT_MILLISECONDS = 5000;
const PAUSE = { min: 1000, max: 60_000 };

interface Parts {
  config: LiveConfig;
  store: RecordReader;
  committer: Committer;
  directory: Directory;
  metrics: Pick<Metrics, 'notifications'>;
  log: Log;
}

export interface WebhookJob {
  recipient: Name;
  notification: NonNullable<Outbox['sending']>;
}

type Result = 'sent' | 'failed' | 'dropped';

/** The outboxes, as a queue for the lease loop. Each notification is sent as a signed webhook. */
export class WebhookSender implements LeasedQueue<WebhookJob, Result> {
  readonly maxBackoffMilliseconds = 300_000;
  private readonly dispatcher = new Agent({ connect: connector() });
  /** One key for all replicas, so that a receiver can pin it. */
  private readonly seed: () => Promise<Buffer>;

  constructor(private readonly parts: Parts) {
    this.seed = sharedSecret(parts.committer, 'notification');
  }

  async publicKey(): Promise<PublicKey> {
    return keyPairOf(this.parts.config.current.config.name, await this.seed()).key;
  }

  async take(busy: readonly Name[], until: number): Promise<Lease<WebhookJob> | undefined> {
    for (const { recipient, dueAt } of await this.parts.store.list(OUTBOXES)) {
      const lease = dueAt <= Date.now() && !busy.includes(recipient) && (await this.takeFrom(recipient, until));
      if (lease) return lease;
    }
    return undefined;
  }

  renew(job: WebhookJob, until: number): Promise<boolean> {
    return this.update(job, () => ({ dueAt: until }));
  }

  async attempt(job: WebhookJob, signal: AbortSignal): Promise<Result> {
    const result = isTooOld(job.notification, Date.now()) ? 'dropped' : await this.post(job, signal);
    this.parts.metrics.notifications.inc({ result });
    return result;
  }

  async finish(job: WebhookJob, result: Result | undefined, retryAt: number): Promise<void> {
    await this.update(job, (outbox) => {
      if (result === undefined || result === 'failed') return { dueAt: retryAt };
      const pause = Math.min(Math.max(outbox.pause * 2, PAUSE.min), PAUSE.max);
      return { sending: undefined, attempts: 0, pause, dueAt: Date.now() + pause };
    });
  }

  /** An interrupted notification stays in its outbox. */
  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  /** An outbox that stayed empty for its pause is removed. */
  private takeFrom(recipient: Name, until: number): Promise<Lease<WebhookJob> | undefined> {
    return this.parts.committer.change(async ({ transaction }) => {
      const now = Date.now();
      const outbox = await transaction.get(OUTBOXES, recipient);
      if (!outbox || outbox.dueAt > now) return undefined;
      const sending = outbox.sending ?? (outbox.waiting && { ...outbox.waiting, id: newId('n'), since: now });
      if (!sending) {
        await transaction.remove(OUTBOXES, outbox);
        return undefined;
      }
      const [waiting, attempts] = [outbox.sending && outbox.waiting, outbox.attempts + 1];
      await transaction.put(OUTBOXES, { ...outbox, sending, waiting, attempts, dueAt: until });
      return { job: { recipient, notification: sending }, name: recipient, attempts };
    });
  }

  /** Returns false if the outbox is no longer sending this job's notification. */
  private update(
    { recipient, notification }: WebhookJob,
    changes: (outbox: Outbox) => Partial<Outbox>,
  ): Promise<boolean> {
    return this.parts.committer.change(async ({ transaction }) => {
      const outbox = await transaction.get(OUTBOXES, recipient);
      if (outbox?.sending?.id !== notification.id) return false;
      await transaction.put(OUTBOXES, { ...outbox, ...changes(outbox) });
      return true;
    });
  }

  private async post({ recipient, notification }: WebhookJob, signal: AbortSignal): Promise<Result> {
    const { config, directory, log } = this.parts;
    const snapshot = config.current;
    const address = notifyAddress(snapshot, recipient);
    if (!address || !(await directory.lookUp(snapshot, recipient))) return 'dropped';
    const gateway = snapshot.config.name;
    const url = new URL(address.url);
    const body = Buffer.from(
      JSON.stringify(NOTIFICATION_FORMATS[address.format](snapshot.config, recipient, notification)),
    );
    const proof = signRequest(gateway, fastestEd25519().signer(await this.seed()), {
      method: 'POST',
      target: url.pathname + url.search,
      body,
      tag: recipient,
    });
    const headers = { ...proof, 'content-type': 'application/json', 'idempotency-key': notification.id };
    let cause: string | number;
    try {
      const response = await this.dispatcher.request({
        ...splitUrl(url),
        method: 'POST',
        headers,
        body,
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MILLISECONDS)]),
      });
      await response.body.dump().catch(() => undefined);
      if (response.statusCode < 300) return 'sent';
      cause = response.statusCode;
    } catch (error) {
      cause = codeOf(error) ?? 'no answer';
    }
    // The address is not logged: a Slack webhook's path is its password.
    log.warn({ recipient, cause }, 'a notification was not taken, and will be sent again');
    return 'failed';
  }
}
