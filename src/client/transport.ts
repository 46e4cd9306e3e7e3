import { InputError } from '../core/input-error.js';
import type { Posture } from '../core/posture.js';
import type { Decision } from '../policy/verdict.js';
import { ConnectionError, GatewayError, type Rejection } from './errors.js';
import { signingFetch, type SigningOptions } from './signing-fetch.js';

export interface TransportOptions extends SigningOptions {
  /** The gateway's proxy port, or its admin port. */
  url: string;
  /** Seconds for one `exchange` or `call`; 330 by default, which outlasts a gateway's wait for its agent. */
  timeout?: number;
}

/** An answer, read whole. */
export interface Outcome {
  status: number;
  /** Absent on the admin port, which reports only rejections. */
  decision?: Decision;
  posture?: Posture;
  /** Parsed where it is JSON, and text otherwise. */
  body: unknown;
}

function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export async function outcomeOf(response: Response): Promise<Outcome> {
  return {
    status: response.status,
    decision: (response.headers.get('cortex-decision') ?? undefined) as Decision | undefined,
    posture: (response.headers.get('cortex-posture') ?? undefined) as Posture | undefined,
    body: parsedIfJson(await response.text()),
  };
}

/** The gateway's refusal, if the outcome is one. An agent's own error is not, whatever its body says below 502. */
export function rejectionIn({ status, decision, body }: Outcome): Rejection | undefined {
  const { decision: said, code, reason } = (body ?? {}) as Partial<Rejection>;
  const wellFormed = said === 'reject' && typeof code === 'string' && typeof reason === 'string';
  const mayBeOurs = decision === 'reject' || status >= 502 || (status >= 400 && code === 'not_found');
  return wellFormed && mayBeOurs ? (body as Rejection) : undefined;
}

/** Signed JSON calls to one port of one gateway. */
export class Transport {
  readonly url: string;
  private readonly signedFetch: typeof fetch;
  private readonly timeout: number;

  constructor(readonly options: TransportOptions) {
    const url = URL.parse(options.url);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
      throw new InputError("the gateway's URL must be like http://127.0.0.1:8080, with no query or password");
    }
    this.url = url.origin + url.pathname.replace(/\/+$/, '');
    this.signedFetch = signingFetch(options);
    this.timeout = options.timeout ?? 330;
  }

  /** The answer as it comes, whatever it says. Throws a `ConnectionError` where there is none. */
  async fetch(target: string, init?: RequestInit): Promise<Response> {
    if (!target.startsWith('/')) throw new InputError('a path must start with "/"');
    return this.signedFetch(this.url + target, init).catch((error: unknown) => {
      throw ConnectionError.from(this.url, error);
    });
  }

  /** Gives an admit or a hold. Throws a `GatewayError` for a rejection. */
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
    const rejection = rejectionIn(outcome);
    if (!rejection) return outcome;
    throw new GatewayError(outcome.status, rejection, Number(response.headers.get('retry-after')) || undefined);
  }

  /** For a route that the gateway answers itself, and so never holds. */
  async call<Answer>(method: string, target: string, json?: object): Promise<Answer> {
    const { status, body } = await this.exchange(method, target, json);
    if (status < 300 && typeof body === 'object' && body !== null) return body as Answer;
    throw new ConnectionError(`${this.url} answered ${status}, and not as a gateway does: check the address`);
  }
}
