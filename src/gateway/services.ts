import type { Admission } from '../admission/admission.js';
import type { Judge } from '../admission/judge.js';
import type { Reconsideration } from '../admission/reconsider.js';
import type { Courier } from '../autonomy/courier.js';
import type { Feed } from '../autonomy/feed.js';
import type { Herald } from '../autonomy/herald.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Challenges } from '../evidence/challenges.js';
import type { Claims } from '../evidence/claims/claims.js';
import type { Verifier } from '../evidence/claims/verifier.js';
import type { Directory } from '../evidence/directory.js';
import type { Documents } from '../evidence/documents/documents.js';
import type { Gatherer } from '../evidence/gatherer.js';
import type { Hub } from '../evidence/hub.js';
import type { Revocations } from '../evidence/revocations.js';
import type { Snaft } from '../evidence/snaft.js';
import type { Upstream } from '../forward/upstream.js';
import type { HoldApprovals } from '../holds/hold-approvals.js';
import type { HoldDelivery } from '../holds/hold-delivery.js';
import type { HoldPasses } from '../holds/hold-passes.js';
import type { HoldQueue } from '../holds/hold-queue.js';
import type { HoldReview } from '../holds/hold-review.js';
import type { HoldSteps } from '../holds/hold-steps.js';
import type { Ledger } from '../receipts/ledger.js';
import type { Store } from '../store/store.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { MessageSenders } from './message-senders.js';
import type { OpenAnswers } from './open-answers.js';

/** The parts of one running gateway. */
export interface Services {
  config: LiveConfig;
  log: Log;
  metrics: Metrics;
  store: Store;
  ledger: Ledger;
  revocations: Revocations;
  directory: Directory;
  gatherer: Gatherer;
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
  openAnswers: OpenAnswers;
  senders: MessageSenders;
  feed: Feed;
  herald: Herald;
  courier: Courier;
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
