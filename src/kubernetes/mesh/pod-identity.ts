import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, request } from 'undici';
import type { Services } from '../../app/assemble.js';
import { causeOf, InputError } from '../../core/input-error.js';
import { isoTime } from '../../core/quantities.js';
import { readCapped } from '../../core/read-capped.js';
import { parseJson } from '../../core/text.js';
import type { IdentityDocument } from '../../proof/identity-document.js';
import { type KeyPair, keyPairOf } from '../../proof/key-file.js';
import { outboundKeyOf } from '../../servers/outbound/outbound-key.js';
import { valueAt } from '../pod.js';
import { type PodEnvironment, VARIABLES } from '../sidecar/environment.js';
import { followRevocations } from './follow-revocations.js';
import { IDENTITY_PATH, type IdentityResponse, identityResponseSchema } from './protocol.js';

const TIMEOUT_MILLISECONDS = 10_000;
const RETRY_SECONDS = 2;
const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

/** A key that exists only in this process, and the injector's document for it. */
class PodIdentity {
  private readonly pair: KeyPair;
  private readonly dispatcher: Agent;
  private document: IdentityDocument | undefined;
  /** Of the last attempt. */
  private succeeded = false;

  constructor(
    private readonly environment: PodEnvironment,
    private readonly services: Services,
  ) {
    this.pair = keyPairOf(services.config.current.config.name);
    this.dispatcher = new Agent({ connect: { ca: environment[VARIABLES.injectorCa] } });
    const { metrics } = services;
    metrics.addGauge('identity_renewal_failing', "1 while the pod's identity cannot be renewed.", () =>
      this.succeeded ? 0 : 1,
    );
    metrics.addGauge('identity_seconds_left', "Until the pod's identity document ends.", () =>
      Math.max(0, (this.document?.expires_at ?? 0) - Date.now() / 1000),
    );
  }

  /** Returns the seconds until the next renewal, or nothing if this one failed. It never throws. */
  async renew(signal: AbortSignal): Promise<number | undefined> {
    try {
      const askedAt = Date.now();
      const response = await this.ask(signal);
      this.adopt(response);
      await followRevocations(this.services, { attester: response.attester.name, revoked: response.revoked, askedAt });
      this.succeeded = true;
      this.warn('renewal', undefined);
      return response.renew_in;
    } catch (error) {
      this.succeeded = false;
      if (!signal.aborted) this.warn('renewal', this.describeFailure(), causeOf(error));
      return undefined;
    }
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  private async ask(signal: AbortSignal): Promise<IdentityResponse> {
    // The kubelet replaces the token before it expires.
    const token = await readFile(this.environment[VARIABLES.tokenFile], 'utf8');
    const { statusCode, body } = await request(`${this.environment[VARIABLES.injector]}${IDENTITY_PATH}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token.trim()}` },
      body: JSON.stringify({ public_key: this.pair.key }),
      dispatcher: this.dispatcher,
      headersTimeout: TIMEOUT_MILLISECONDS,
      bodyTimeout: TIMEOUT_MILLISECONDS,
      signal,
    });
    const json = parseJson((await readCapped(body, MAX_RESPONSE_BYTES)).toString());
    if (statusCode === 200) return identityResponseSchema.parse(json);
    throw new Error(`it answered ${statusCode}: ${String(valueAt(json, ['reason']))}`);
  }

  private adopt({ attester, document }: IdentityResponse): void {
    const { name } = this.pair;
    if (document && document.subject !== name) throw new Error(`it vouches for ${document.subject}, not for ${name}`);
    this.document = document;
    this.services.pod.key = outboundKeyOf({ ...this.pair, identity: document });
    this.warn('revoked', document ? undefined : `${name} is revoked in the mesh, so its calls are refused.`);
    const isTrusted = this.services.config.current.keys.byKey.get(attester.public_key) === attester.name;
    const untrusted =
      `The config does not trust the injector's key, so other pods of the mesh are refused. ` +
      `Under attesters, give ${attester.name} the public_key ${attester.public_key}.`;
    this.warn('attester', isTrusted ? undefined : untrusted);
  }

  private describeFailure(): string {
    const failure = "The pod's identity cannot be renewed, and the mesh's revocations do not arrive.";
    const next = `Check the injector at ${this.environment[VARIABLES.injector]}.`;
    if (!this.document) return `${failure} ${next}`;
    const end = this.document.expires_at * 1000;
    return `${failure} Its calls ${end > Date.now() ? 'will be refused from' : 'have been refused since'} ${isoTime(end)}. ${next}`;
  }

  private warn(subject: string, warning: string | undefined, cause?: string): void {
    const { pod, log } = this.services;
    if (!pod.setWarning(subject, warning)) return;
    if (warning) log.warn({ cause }, warning);
    else log.info({ subject }, 'a warning about the mesh has ended');
  }
}

/**
 * Gets the pod's identity and the mesh's revocations, and keeps both fresh. It waits for the first answer, because a new
 * pod must not admit a caller whom the mesh has revoked. Returns a function that stops it, unless the pod has no identity.
 */
export async function joinMesh(
  environment: PodEnvironment,
  services: Services,
  stopRequested: Promise<unknown>,
): Promise<(() => Promise<void>) | undefined> {
  if (environment[VARIABLES.injector] === undefined) return undefined;
  const identity = new PodIdentity(environment, services);
  const stopping = new AbortController();
  const { signal } = stopping;
  const pause = (seconds = RETRY_SECONDS): Promise<boolean> =>
    sleep(seconds * 1000, true, { signal }).catch(() => false);

  let seconds: number | undefined;
  const joined = (async (): Promise<boolean> => {
    while ((seconds = await identity.renew(signal)) === undefined) if (!(await pause())) return false;
    return true;
  })();
  const renewing = joined.then(async () => {
    while (await pause(seconds)) seconds = await identity.renew(signal);
  });
  const stop = async (): Promise<void> => {
    stopping.abort();
    await Promise.all([renewing, identity.close()]);
  };
  if (await Promise.race([joined, stopRequested.then(() => false)])) return stop;
  await stop();
  throw new InputError('stopped before the injector gave this pod its identity');
}
