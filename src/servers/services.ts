import type { Admission } from '../admission/admission.js';
import type { Judge } from '../admission/judge.js';
import type { Reconsideration } from '../admission/reconsider.js';
import type { WebhookSender } from '../notifications/webhook-sender.js';
import type { Feed } from '../notifications/feed.js';
import type { Notifier } from '../notifications/notifier.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Challenges } from '../evidence/challenges.js';
import type { Claims } from '../evidence/claims/claims.js';
import type { Verifier } from '../evidence/claims/verifier.js';
import type { Directory } from '../evidence/directory.js';
import type { Documents } from '../evidence/documents/documents.js';
import type { EvidenceLoader } from '../evidence/loader.js';
import type { Hub } from '../evidence/hub.js';
import type { Revocations } from '../evidence/revocations.js';
import type { Snaft } from '../evidence/snaft.js';
import type { Upstream } from '../upstream/upstream.js';
import type { HoldApprovals } from '../holds/hold-approvals.js';
import type { HoldDelivery } from '../holds/hold-delivery.js';
import type { HoldPasses } from '../holds/hold-passes.js';
import type { HoldQueue } from '../holds/hold-queue.js';
import type { HoldReview } from '../holds/hold-review.js';
import type { HoldSteps } from '../holds/hold-steps.js';
import type { Committer } from '../receipts/committer.js';
import type { Store } from '../store/store.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { MessageSenders } from './message-senders.js';
import type { OpenResponses } from './proxy/open-responses.js';

/** The parts of one running gateway. */
export interface Services {
  config: LiveConfig;
  log: Log;
  metrics: Metrics;
  store: Store;
  committer: Committer;
  revocations: Revocations;
  directory: Directory;
  evidenceLoader: EvidenceLoader;
  snaft: Snaft;
  hub: Hub;
  challenges: Challenges;
  documents: Documents;
  claims: Claims;
  verifier: Verifier;
  judge: Judge;
  admission: Admission;
  reconsideration: Reconsideration;
  upstream: Upstream;
  openResponses: OpenResponses;
  senders: MessageSenders;
  feed: Feed;
  notifier: Notifier;
  webhooks: WebhookSender;
  holds: {
    queue: HoldQueue;
    steps: HoldSteps;
    review: HoldReview;
    approvals: HoldApprovals;
    delivery: HoldDelivery;
    passes: HoldPasses;
  };
  /** Ends at once all that rested on a key which has just been revoked, rotated or removed. */
  afterKeyChange(): Promise<void>;
}
