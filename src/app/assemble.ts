import { Admission } from '../admission/admission.js';
import { Judge } from '../admission/judge.js';
import { Reconsideration } from '../admission/reconsider.js';
import { Courier } from '../autonomy/courier.js';
import { Feed } from '../autonomy/feed.js';
import { Herald } from '../autonomy/herald.js';
import { Challenges } from '../evidence/challenges.js';
import { ClaimedNames } from '../evidence/claims/claimed-names.js';
import { Claims } from '../evidence/claims/claims.js';
import { type NetworkSettings, THE_INTERNET } from '../evidence/claims/public-network.js';
import { Verifier } from '../evidence/claims/verifier.js';
import { Directory } from '../evidence/directory.js';
import { Documents } from '../evidence/documents/documents.js';
import { endLapsedEvidence } from '../evidence/end-lapsed.js';
import { Gatherer } from '../evidence/gatherer.js';
import { Hub } from '../evidence/hub.js';
import { Revocations } from '../evidence/revocations.js';
import { Snaft } from '../evidence/snaft.js';
import { Subjects } from '../evidence/subjects.js';
import { Upstream } from '../forward/upstream.js';
import { MessageSenders } from '../gateway/message-senders.js';
import { OpenAnswers } from '../gateway/open-answers.js';
import type { Services } from '../gateway/services.js';
import { HoldApprovals } from '../holds/hold-approvals.js';
import { HoldDelivery } from '../holds/hold-delivery.js';
import { HoldPasses } from '../holds/hold-passes.js';
import { HoldQueue } from '../holds/hold-queue.js';
import { HoldReview } from '../holds/hold-review.js';
import { HoldSteps } from '../holds/hold-steps.js';
import { backgroundErrors } from '../telemetry/log.js';

export type Foundation = Pick<Services, 'config' | 'log' | 'metrics' | 'store' | 'ledger'>;

/** Builds the parts of a gateway and hands each what it needs. Nothing starts here. */
export function assemble(foundation: Foundation, network: NetworkSettings = THE_INTERNET): Services {
  const { config, log, metrics, store, ledger } = foundation;
  const revocations = new Revocations(store);
  const subjects = new Subjects(store);
  const hub = new Hub();
  const directory = new Directory(revocations, new ClaimedNames(store, subjects), hub);
  const challenges = new Challenges(store);
  const documents = new Documents(store, directory, ledger);
  const gatherer = new Gatherer(store, subjects, directory);
  const judge = new Judge(store, gatherer, metrics);
  const admission = new Admission(judge, ledger, challenges, documents);
  const reconsideration = new Reconsideration(
    judge,
    directory,
    ledger,
    documents,
    async ({ hash }, signer) => (await revocations.bars(signer)) || store.replicasAgree(hash),
  );
  const upstream = new Upstream(metrics);
  const openAnswers = new OpenAnswers(reconsideration, config, backgroundErrors(log, 'checking open streams'));

  const feed = new Feed(store);
  const herald = new Herald(config, store, feed);
  ledger.on('written', herald.noteReceipt.bind(herald));

  const steps = new HoldSteps(store, ledger, config, metrics);
  const review = new HoldReview(store, reconsideration, steps, config, backgroundErrors(log, 'reviewing holds'));
  const queue = new HoldQueue(store, admission, steps, review, herald.announceHold.bind(herald));
  const holds = {
    steps,
    review,
    queue,
    passes: new HoldPasses(store, reconsideration, { queue, steps, review }, config),
    approvals: new HoldApprovals(store, steps, review, ledger),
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
    gatherer,
    snaft: new Snaft(store, ledger),
    hub,
    challenges,
    documents,
    claims: new Claims(store, directory, ledger),
    verifier: new Verifier(network),
    judge,
    admission,
    reconsideration,
    upstream,
    openAnswers,
    senders: new MessageSenders(),
    feed,
    herald,
    courier: new Courier({ ...foundation, directory }),
    holds,
    async afterKeyChange(): Promise<void> {
      judge.forget();
      openAnswers.chore.request();
      review.request();
      await endLapsedEvidence(store, ledger, () => ({ snapshot: config.current, directory }));
    },
  };
}
