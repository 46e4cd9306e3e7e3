import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Pems } from '../config/certificates.js';
import { limitsSchema } from '../config/limits-schema.js';
import type { Address } from '../config/values.js';
import { readTextFile } from '../config/yaml-file.js';
import { BackgroundTask } from '../core/background-task.js';
import { causeOf, InputError } from '../core/input-error.js';
import { badRequest, Refusal } from '../core/refusal.js';
import { parseJson } from '../core/text.js';
import { type HttpResponse, send } from '../http/response.js';
import { BodyReader } from '../http/body-reader.js';
import type { Exchange } from '../http/exchange.js';
import { type Handler, Listener } from '../http/listener.js';
import { backgroundErrors, type Log } from '../telemetry/log.js';
import type { Defaults } from './annotations.js';
import { Attester, type AttesterSettings } from './mesh/attester.js';
import { IDENTITY_PATH } from './mesh/protocol.js';
import { valueAt } from './pod.js';
import { respondToReview, reviewSchema } from './review.js';

/** The API server takes objects of up to 3 MiB, and the review of an update holds two. */
const LIMITS = limitsSchema.parse({ body: '7MiB', bytes_in_flight: '32MiB', body_timeout: '10s', connections: 4000 });
const IDENTITY_LIMITS = { ...LIMITS, body: 1024 };
const CERTIFICATE_POLL_MILLISECONDS = 1000;

export interface InjectorSettings {
  listen: Address;
  /** PEM files, which are read again when they change. */
  cert: string;
  key: string;
  defaults: Defaults;
  /** With these the injector attests. Sidecars call it at `url`, and trust the PEM file `ca`. */
  identity?: AttesterSettings & { url: string; ca: string };
}

class Webhook implements Handler {
  private readonly bodies = new BodyReader();
  private readonly onFailure: (error: unknown) => void;

  constructor(
    public defaults: Defaults,
    private readonly attester: Attester | undefined,
    private readonly log: Log,
  ) {
    this.onFailure = backgroundErrors(log, 'answering a request');
  }

  async handle(exchange: Exchange): Promise<void> {
    const { attester } = this;
    const { method, url, headers } = exchange.request;
    const route = `${method} ${url?.split('?')[0]}`;
    if (route === 'GET /healthz') send(exchange, { status: 200, body: { status: 'ok' } });
    else if (route === 'POST /inject') send(exchange, this.review(await this.bodies.read(exchange, LIMITS)));
    else if (attester && route === 'GET /attester') send(exchange, { status: 200, body: attester.entry });
    else if (attester && route === `POST ${IDENTITY_PATH}`) {
      const body = parseJson((await this.bodies.read(exchange, IDENTITY_LIMITS)).toString());
      send(exchange, { status: 200, body: await attester.attest(headers.authorization, body) });
    } else throw new Refusal('not_found', 'The injector has no such endpoint.');
  }

  refuse(refusal: Refusal): HttpResponse {
    const { status, code, reason } = refusal;
    if (code !== 'unavailable') return { status, body: { code, reason } };
    this.onFailure(refusal);
    return { status, body: { code, reason: 'The injector cannot answer now. Its log gives the cause.' } };
  }

  private review(body: Buffer): HttpResponse {
    const request = reviewSchema.safeParse(parseJson(body.toString())).data?.request;
    if (!request) throw badRequest('The body is not an AdmissionReview of admission.k8s.io/v1.');
    const review = respondToReview(request, this.defaults);
    const { status, patch } = review.response;
    const pod = ['name', 'generateName'].map((key) => valueAt(request.object, ['metadata', key])).find(Boolean);
    const about = { namespace: request.namespace, pod };
    if (status) this.log.warn({ ...about, reason: status.message }, 'refused');
    else if (patch) this.log.info(about, 'injected');
    return { status: 200, body: review };
  }
}

async function readCertificate({ cert, key }: InjectorSettings): Promise<Pems> {
  try {
    const pems = { cert: await readFile(cert, 'utf8'), key: await readFile(key, 'utf8') };
    if (!pems.cert || !pems.key) throw new Error('one of them is empty');
    createSecureContext(pems);
    return pems;
  } catch (error) {
    throw new InputError(`cannot use the certificate ${cert} with the key ${key}: ${causeOf(error)}`);
  }
}

/** The authority is read with the certificate, because both may be replaced together. */
function defaultsOf({ defaults, identity }: InjectorSettings): Defaults {
  return { ...defaults, injector: identity && { url: identity.url, ca: readTextFile(identity.ca) } };
}

/**
 * Serves the admission webhook, and returns a function that drains it. If a changed certificate is invalid, the last
 * valid one stays in use.
 */
export async function startInjector(settings: InjectorSettings, log: Log): Promise<() => Promise<void>> {
  let tls = await readCertificate(settings);
  const attester = settings.identity && new Attester(settings.identity);
  const webhook = new Webhook(defaultsOf(settings), attester, log);
  const listener = new Listener(webhook, { limits: LIMITS, tls });
  const url = await listener.listen(settings.listen, backgroundErrors(log, 'accepting a connection'));
  const rotation = new BackgroundTask(
    async () => {
      const next = await readCertificate(settings);
      if (next.cert === tls.cert && next.key === tls.key) return;
      webhook.defaults = defaultsOf(settings);
      listener.configure({ limits: LIMITS, tls: (tls = next) });
      log.info('certificate reloaded');
    },
    backgroundErrors(log, 'reloading the certificate'),
  );
  rotation.repeat(CERTIFICATE_POLL_MILLISECONDS);
  log.info({ url, image: settings.defaults.image, attesters: attester?.entry }, 'ready');
  return async () => {
    await rotation.stop();
    await listener.drain(AbortSignal.timeout(LIMITS.drain_timeout * 1000));
    await attester?.close();
  };
}
