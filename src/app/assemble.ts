import { CachedEvaluator, storeEvaluator } from '../admission/evaluator.js';
import type { LiveConfig } from '../config/live-config.js';
import { LeaseLoop } from '../core/lease-loop.js';
import { Challenges } from '../evidence/challenges.js';
import { ClaimedNames } from '../evidence/claims/claimed-names.js';
import { Claims } from '../evidence/claims/claims.js';
import { type NetworkSettings, PUBLIC_INTERNET } from '../evidence/claims/public-network.js';
import { ClaimVerifier } from '../evidence/claims/verifier.js';
import { Directory } from '../evidence/directory.js';
import { Documents } from '../evidence/documents/documents.js';
import { endLapsedEvidence } from '../evidence/end-lapsed.js';
import { Hub } from '../evidence/hub.js';
import { Issuers } from '../evidence/tokens/issuers.js';
import { EvidenceLoader } from '../evidence/loader.js';
import { Revocations } from '../evidence/revocations.js';
import { Snaft } from '../evidence/snaft.js';
import { SubjectIndex } from '../evidence/subjects.js';
import { ToolPins } from '../evidence/tools/pins.js';
import { WebAuthn } from '../evidence/webauthn.js';
import { HoldApprovals } from '../holds/approvals.js';
import { tallyDecisions } from '../holds/decision-tallies.js';
import { HoldDelivery } from '../holds/delivery.js';
import { HoldPasses } from '../holds/passes.js';
import { HoldPreviews } from '../holds/previews.js';
import { HoldQueue } from '../holds/queue.js';
import { HoldReevaluator } from '../holds/reevaluator.js';
import { HoldReview } from '../holds/review.js';
import { HoldSteps } from '../holds/steps.js';
import { Inbox } from '../mailbox/inbox.js';
import { Mailbox } from '../mailbox/mailbox.js';
import { Feed } from '../notifications/feed.js';
import { Notifier } from '../notifications/notifier.js';
import { WebhookSender } from '../notifications/webhook-sender.js';
import type { Committer } from '../receipts/committer.js';
import { FolderRanges } from '../receipts/folder-ranges.js';
import { OwnersAtUpgrade } from '../receipts/owners-at-upgrade.js';
import { ReceiptIndex } from '../receipts/search/receipt-index.js';
import { MessageSenders } from '../servers/message-senders.js';
import { PodState } from '../servers/pod-state.js';
import { OpenResponses } from '../servers/proxy/open-responses.js';
import type { Store } from '../store/store.js';
import { backgroundErrors, type Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Traces } from '../telemetry/traces.js';
import { TrafficRecorder } from '../traffic/recorder.js';
import { Upstream } from '../upstream/upstream.js';

interface Foundation {
  config: LiveConfig;
  log: Log;
  metrics: Metrics;
  /** Absent unless the environment asks for traces. */
  traces?: Traces;
  store: Store;
  committer: Committer;
}

/** All the parts of one gateway. No layer below this one can name the type: each declares the few parts that it uses. */
export type Services = ReturnType<typeof assemble>;

/** Builds the parts of a gateway and hands each what it needs. Nothing starts here. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Services` is derived from this function.
export function assemble(foundation: Foundation, network: NetworkSettings = PUBLIC_INTERNET) {
  const { config, log, metrics, store, committer } = foundation;
  const revocations = new Revocations(store, committer, backgroundErrors(log, 'storing a revocation'));
  const subjects = new SubjectIndex(store);
  const hub = new Hub();
  const directory = new Directory(revocations, new ClaimedNames(store, subjects), hub);
  const documents = new Documents(store, directory, committer);
  const evidenceLoader = new EvidenceLoader(store, subjects, directory);
  const evaluator = storeEvaluator(store, evidenceLoader, documents);
  const cachedEvaluator = new CachedEvaluator(evaluator, store, metrics);

  const upstream = new Upstream(metrics, config, log);
  const openResponses = new OpenResponses(evaluator, directory, config, backgroundErrors(log, 'checking open streams'));
  const senders = new MessageSenders();
  const mailbox = new Mailbox(committer, directory);
  const inbox = new Inbox(store.messages, committer, revocations);

  const feed = new Feed(store, committer);
  const notifier = new Notifier(config, committer, feed);
  const webhooks = new WebhookSender({ ...foundation, directory });
  committer.on('written', notifier.noteReceipt.bind(notifier));

  const reevaluator = new HoldReevaluator(
    evaluator,
    directory,
    committer,
    async ({ hash }, signer) => (await revocations.isRevoked(signer)) || store.replicasAgree(hash),
  );
  const holdSteps = new HoldSteps(committer, config, metrics, [
    notifier.followDelivery.bind(notifier),
    tallyDecisions(config),
  ]);
  const holdReview = new HoldReview(store, reevaluator, holdSteps, config, backgroundErrors(log, 'reviewing holds'));
  const delivery = new HoldDelivery(store, reevaluator, holdSteps, upstream, mailbox, config);
  const deliveryLoop = new LeaseLoop(delivery, backgroundErrors(log, 'delivering holds'));
  holdSteps.on('step', (step, hold) => {
    if (step === 'released') deliveryLoop.task.request();
    if (step === 'delivered' && config.current.config.outbound) senders.noteDelivery(hold);
  });

  /** Ends what depended on a key that the config, or a hub, no longer has. */
  const recheckKeys = async (): Promise<void> => {
    cachedEvaluator.clear();
    openResponses.task.request();
    holdReview.catchUp();
    await endLapsedEvidence(store, committer, () => ({ snapshot: config.current, directory }));
    await inbox.rejectRevoked();
  };

  return {
    ...foundation,
    pod: new PodState(),
    revocations,
    hub,
    issuers: new Issuers(log),
    directory,
    documents,
    evidenceLoader,
    challenges: new Challenges(committer),
    webAuthn: new WebAuthn(committer),
    snaft: new Snaft(store, committer),
    claims: new Claims(store, directory, committer),
    toolPins: new ToolPins(store, committer, notifier.announceTool.bind(notifier)),
    verifier: new ClaimVerifier(network),
    evaluator,
    cachedEvaluator,
    upstream,
    openResponses,
    senders,
    traffic: new TrafficRecorder(store, committer),
    mailbox,
    inbox,
    receiptIndex: new ReceiptIndex(store.archive ?? new FolderRanges(committer.chain.folder), store, committer),
    ownersAtUpgrade: new OwnersAtUpgrade(store, committer, config.current),
    feed,
    notifier,
    webhooks,
    webhookLoop: new LeaseLoop(webhooks, backgroundErrors(log, 'sending a notification')),
    holdSteps,
    holdReview,
    holdPreviews: new HoldPreviews(store),
    holdQueue: new HoldQueue(store, holdSteps, holdReview, notifier.announceHold.bind(notifier)),
    passes: new HoldPasses(store, reevaluator, holdSteps, holdReview, config, committer),
    approvals: new HoldApprovals(store, holdSteps, holdReview, committer),
    delivery,
    deliveryLoop,
    recheckKeys,
    /** Ends at once everything that depended on a key which has just been revoked or rotated. */
    afterKeyChange: (): Promise<void> => {
      holdReview.request();
      return recheckKeys();
    },
  };
}
