import { Admission } from '../admission/admission.js';
import { Judge } from '../admission/judge.js';
import { Reconsideration } from '../admission/reconsider.js';
import { WebhookSender } from '../notifications/webhook-sender.js';
import { Feed } from '../notifications/feed.js';
import { Notifier } from '../notifications/notifier.js';
import { Challenges } from '../evidence/challenges.js';
import { ClaimedNames } from '../evidence/claims/claimed-names.js';
import { Claims } from '../evidence/claims/claims.js';
import { type NetworkSettings, THE_INTERNET } from '../evidence/claims/public-network.js';
import { Verifier } from '../evidence/claims/verifier.js';
import { Directory } from '../evidence/directory.js';
import { Documents } from '../evidence/documents/documents.js';
import { endLapsedEvidence } from '../evidence/end-lapsed.js';
import { EvidenceLoader } from '../evidence/loader.js';
import { Hub } from '../evidence/hub.js';
import { Revocations } from '../evidence/revocations.js';
import { Snaft } from '../evidence/snaft.js';
import { Subjects } from '../evidence/subjects.js';
import { Upstream } from '../upstream/upstream.js';
import { MessageSenders } from '../servers/message-senders.js';
import { OpenResponses } from '../servers/proxy/open-responses.js';
import type { Services } from '../servers/services.js';
import { HoldApprovals } from '../holds/hold-approvals.js';
import { HoldDelivery } from '../holds/hold-delivery.js';
import { HoldPasses } from '../holds/hold-passes.js';
import { HoldQueue } from '../holds/hold-queue.js';
import { HoldReview } from '../holds/hold-review.js';
import { HoldSteps } from '../holds/hold-steps.js';
import { backgroundErrors } from '../telemetry/log.js';

export type Foundation = Pick<Services, 'config' | 'log' | 'metrics' | 'store' | 'committer'>;

/** Builds the parts of a gateway and hands each what it needs. Nothing starts here. */
export function assemble(foundation: Foundation, network: NetworkSettings = THE_INTERNET): Services {
  const { config, log, metrics, store, committer } = foundation;
  const revocations = new Revocations(store);
  const subjects = new Subjects(store);
  const hub = new Hub();
  const directory = new Directory(revocations, new ClaimedNames(store, subjects), hub);
  const challenges = new Challenges(store);
  const documents = new Documents(store, directory, committer);
  const evidenceLoader = new EvidenceLoader(store, subjects, directory);
  const judge = new Judge(store, evidenceLoader, metrics);
  const admission = new Admission(judge, committer, challenges, documents);
  const reconsideration = new Reconsideration(
    judge,
    directory,
    committer,
    documents,
    async ({ hash }, signer) => (await revocations.bars(signer)) || store.replicasAgree(hash),
  );
  const upstream = new Upstream(metrics);
  const openResponses = new OpenResponses(reconsideration, config, backgroundErrors(log, 'checking open streams'));

  const feed = new Feed(store);
  const notifier = new Notifier(config, store, feed);
  committer.on('written', notifier.noteReceipt.bind(notifier));

  const steps = new HoldSteps(store, committer, config, metrics);
  const review = new HoldReview(store, reconsideration, steps, config, backgroundErrors(log, 'reviewing holds'));
  const queue = new HoldQueue(store, admission, steps, review, notifier.announceHold.bind(notifier));
  const holds = {
    steps,
    review,
    queue,
    passes: new HoldPasses(store, reconsideration, { queue, steps, review }, config),
    approvals: new HoldApprovals(store, steps, review, committer),
    delivery: new HoldDelivery(
      store,
      reconsideration,
      steps,
      upstream,
      config,
      backgroundErrors(log, 'delivering holds'),
    ),
  };

  return {
    ...foundation,
    revocations,
    directory,
    evidenceLoader,
    snaft: new Snaft(store, committer),
    hub,
    challenges,
    documents,
    claims: new Claims(store, directory, committer),
    verifier: new Verifier(network),
    judge,
    admission,
    reconsideration,
    upstream,
    openResponses,
    senders: new MessageSenders(),
    feed,
    notifier,
    webhooks: new WebhookSender({ ...foundation, directory }),
    holds,
    async afterKeyChange(): Promise<void> {
      judge.forget();
      openResponses.task.request();
      review.request();
      await endLapsedEvidence(store, committer, () => ({ snapshot: config.current, directory }));
    },
  };
}
