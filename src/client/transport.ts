import { InputError } from '../core/input-error.js';
import type { Posture } from '../core/posture.js';
import { parseJson } from '../core/text.js';
import type { Decision } from '../policy/verdict.js';
import { ConnectionError, GatewayError, type Rejection, StillHeld } from './errors.js';
import type { HoldState } from './holds.js';
import { type Send, signingFetch, type SigningOptions, unsignedFetch } from './signing-fetch.js';

export interface ConnectionOptions extends Pick<SigningOptions, 'ca'> {
  /** The gateway's proxy port, or its admin port. */
  url: string;
  /** Timeout in seconds for one `exchange` or `call`. The default, 330, exceeds a gateway's default of 300. */
  timeout?: number;
}

export interface TransportOptions extends ConnectionOptions, Pick<SigningOptions, 'key' | 'gateway'> {
  /** Sign each request over a challenge from the proxy port, which earns C2 and costs a round trip. */
  challenge?: boolean;
}

/** A response with its body fully read. */
export interface Outcome {
  status: number;
  /** Absent on the admin port, which reports only rejections. */
  decision?: Decision;
  posture?: Posture;
  /** The gateway is in shadow mode, and forwarded the request whatever `decision` says. */
  shadow?: true;
  /** Parsed where it is JSON, and text otherwise. */
  body: unknown;
}

/** Leaves out the parameters that are undefined. */
export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export async function outcomeOf(response: Response): Promise<Outcome> {
  const text = await response.text();
  const json = parseJson(text);
  return {
    status: response.status,
    decision: (response.headers.get('cortex-decision') ?? undefined) as Decision | undefined,
    posture: (response.headers.get('cortex-posture') ?? undefined) as Posture | undefined,
    shadow: response.headers.get('cortex-mode') === 'shadow' || undefined,
    body: json === undefined ? text : json,
  };
}

/**
 * Returns the gateway's rejection, if the outcome is one. An agent's error may have the same body, so the header and
 * the status are checked too.
 */
export function rejectionIn({ status, decision, body }: Outcome): Rejection | undefined {
  const { decision: bodyDecision, code, reason } = (body ?? {}) as Partial<Rejection>;
  const wellFormed = bodyDecision === 'reject' && typeof code === 'string' && typeof reason === 'string';
  const mayBeFromGateway = decision === 'reject' || status >= 502 || (status >= 400 && code === 'not_found');
  return wellFormed && mayBeFromGateway ? (body as Rejection) : undefined;
}

/** JSON calls to one port of one gateway. By itself it signs nothing, which is enough for open routes. */
export class Connection {
  readonly url: string;
  private readonly timeout: number;

  constructor(
    options: ConnectionOptions,
    private readonly send: Send = unsignedFetch(options),
  ) {
    const url = URL.parse(options.url);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
      throw new InputError("the gateway's URL must be like http://127.0.0.1:8080, with no query or password");
    }
    this.url = url.origin + url.pathname.replace(/\/+$/, '');
    this.timeout = options.timeout ?? 330;
  }

  /** Returns the response unread, whatever its status. Throws a `ConnectionError` if there is none. */
  async fetch(target: string, init?: RequestInit): Promise<Response> {
    if (!target.startsWith('/')) throw new InputError('a path must start with "/"');
    return this.send(this.url + target, init).catch((error: unknown) => {
      throw error instanceof GatewayError || error instanceof ConnectionError
        ? error
        : ConnectionError.from(this.url, error);
    });
  }

  /** Returns the outcome of an admitted or queued request. Throws a `GatewayError` for a rejection, and `StillHeld` for a 428. */
  async exchange(
    method: string,
    target: string,
    json?: object,
    headers: Record<string, string> = {},
  ): Promise<Outcome> {
    const response = await this.fetch(target, {
      method,
      headers: json ? { 'content-type': 'application/json', ...headers } : headers,
      body: json && JSON.stringify(json),
      signal: AbortSignal.timeout(Math.ceil(this.timeout * 1000)),
    });
    const outcome = await outcomeOf(response).catch((error: unknown) => {
      throw ConnectionError.from(this.url, error);
    });
    if (outcome.status === 428 && outcome.decision === 'hold') throw new StillHeld(outcome.body as HoldState);
    const rejection = rejectionIn(outcome);
    if (!rejection) return outcome;
    throw new GatewayError(outcome.status, rejection, Number(response.headers.get('retry-after')) || undefined);
  }

  /** Calls one of the gateway's own endpoints, which are never held, and returns the JSON body. */
  async call<Body>(method: string, target: string, json?: object): Promise<Body> {
    const { status, body } = await this.exchange(method, target, json);
    if (status < 300 && typeof body === 'object' && body !== null) return body as Body;
    throw new ConnectionError(`${this.url} answered ${status}, and not as a gateway does: check the address`);
  }
}

/** A nonce that the gateway issues to this name. A signature over it earns C2, once. */
export async function requestChallenge(connection: Connection, agent: string): Promise<string> {
  const { challenge } = await connection.call<{ challenge?: unknown }>('POST', '/api/mux/route/challenge', { agent });
  if (typeof challenge === 'string' && /^[!-~]{1,256}$/.test(challenge)) return challenge;
  throw new ConnectionError(`${connection.url} gave no challenge: check the address`);
}

function signerFor(options: TransportOptions): Send {
  if (!options.challenge) return signingFetch(options);
  const issuer = new Connection(options, signingFetch(options));
  return signingFetch({ ...options, nonce: () => requestChallenge(issuer, options.key.name) });
}

/** A connection whose every request gets a fresh, bound signature. */
export class Transport extends Connection {
  constructor(readonly options: TransportOptions) {
    super(options, signerFor(options));
  }
}
