import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { identityDocument } from '../../client/documents.js';
import { sha256Hex } from '../../core/hash.js';
import { InputError } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import { badRequest, Refusal } from '../../core/refusal.js';
import { type KeyPair, readKeyAlone } from '../../proof/key-file.js';
import type { PublicKey } from '../../proof/keys.js';
import { ApiServer } from './api-server.js';
import {
  identityRequestSchema,
  type IdentityResponse,
  type MeshRevocation,
  nameOfAccount,
  TOKEN_AUDIENCE,
} from './protocol.js';
import { revocationMapSchema, revocationsIn } from './revocation-list.js';

/** With the age of the list, this bounds how long a revocation takes to reach every sidecar. */
const MAX_RENEWAL_SECONDS = 10;
const LIST_MILLISECONDS = 1000;
/** A deleted pod's token is still accepted for this long. */
const REVIEW_MILLISECONDS = 60_000;
const MAX_REVIEWS_KEPT = 20_000;
/**
 * Anyone in the cluster can send a token, and each unknown one costs a call to the API server.
 * Tokens that have passed before have as many places again, so that a flood cannot stall renewals and revocations.
 */
const MAX_REVIEWS_UNDER_WAY = 64;

export interface AttesterSettings {
  /** Key files. The next key signs nothing: it is published, so that gateways trust it before it does. */
  attesterKey: string;
  nextKey?: string;
  /** Of a document, in seconds. */
  lifetime: number;
  /** The name of the ConfigMap of revocations, in the injector's namespace. */
  revocations: string;
  /** The folder of the injector's own service account. */
  account: string;
}

const tokenReviewSchema = z.object({
  status: z.object({
    authenticated: z.boolean().optional(),
    audiences: z.array(z.string()).optional(),
    user: z.object({ username: z.string().optional() }).optional(),
  }),
});

/** Signs an identity document for the service account whose token a sidecar shows. */
export class Attester {
  private readonly pair: KeyPair;
  private readonly nextKeys: PublicKey[];
  private readonly api: ApiServer;
  private readonly reviewed = new LRUCache<string, Name>({ max: MAX_REVIEWS_KEPT, ttl: REVIEW_MILLISECONDS });
  private readonly lists = new LRUCache<string, MeshRevocation[]>({
    max: 1,
    ttl: LIST_MILLISECONDS,
    fetchMethod: async (path) => revocationsIn(revocationMapSchema.parse(await this.api.call('GET', path))),
  });
  private readonly passedBefore = new LRUCache<string, true>({ max: MAX_REVIEWS_KEPT });
  private readonly reviewsUnderWay = { known: 0, unknown: 0 };

  constructor(private readonly settings: AttesterSettings) {
    this.pair = readKeyAlone(settings.attesterKey);
    this.nextKeys = settings.nextKey === undefined ? [] : [readKeyAlone(settings.nextKey).key];
    this.api = new ApiServer(settings.account, process.env);
  }

  /** This attester's keys, in the form of its entry in a config. */
  get entry(): Record<Name, { public_key: PublicKey; other_keys: PublicKey[] }> {
    return { [this.pair.name]: { public_key: this.pair.key, other_keys: this.nextKeys } };
  }

  /** Throws a `Refusal`, or the API server's failure: without the list of revocations nothing is signed. */
  async attest(authorization: string | undefined, body: unknown): Promise<IdentityResponse> {
    const token = /^Bearer ([\w.-]+)$/.exec(authorization ?? '')?.[1];
    if (!token) throw new Refusal('unsigned', 'Send a service-account token as a bearer token.');
    const publicKey = identityRequestSchema.safeParse(body).data?.public_key;
    if (!publicKey) throw badRequest('The body must be JSON with an Ed25519 public_key.');
    const digest = sha256Hex(token);
    const subject = this.reviewed.get(digest) ?? (await this.review(token, digest));

    const { lifetime, revocations } = this.settings;
    const revoked = await this.lists.forceFetch(`/api/v1/namespaces/${this.api.namespace}/configmaps/${revocations}`);
    const isRevoked = revoked.some(({ name }) => name === subject);
    return {
      attester: { name: this.pair.name, public_key: this.pair.key },
      document: isRevoked ? undefined : identityDocument({ subject, publicKey, ttl: lifetime }, this.pair),
      revoked,
      renew_in: Math.min(MAX_RENEWAL_SECONDS, lifetime / 10),
    };
  }

  close(): Promise<void> {
    return this.api.close();
  }

  private async review(token: string, digest: string): Promise<Name> {
    const kind = this.passedBefore.has(digest) ? 'known' : 'unknown';
    if (this.reviewsUnderWay[kind] >= MAX_REVIEWS_UNDER_WAY)
      throw new Refusal('rate_limited', 'Too many tokens are being checked. Retry shortly.');
    this.reviewsUnderWay[kind]++;
    const spec = { token, audiences: [TOKEN_AUDIENCE] };
    const response = await this.api
      .call('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec })
      .finally(() => this.reviewsUnderWay[kind]--);
    const { authenticated, audiences, user } = tokenReviewSchema.parse(response).status;
    const [, namespace, account] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user?.username ?? '') ?? [];
    if (!authenticated || !audiences?.includes(TOKEN_AUDIENCE) || !namespace || !account) {
      this.passedBefore.delete(digest);
      throw new Refusal('bad_proof', `This is no valid service-account token for the audience ${TOKEN_AUDIENCE}.`);
    }
    try {
      const name = nameOfAccount(account, namespace);
      this.reviewed.set(digest, name);
      this.passedBefore.set(digest, true);
      return name;
    } catch (error) {
      throw error instanceof InputError ? new Refusal('denied', `No document is signed: ${error.message}.`) : error;
    }
  }
}
