const STATUS_BY_CODE = {
  bad_request: 400,
  unsigned: 401,
  malformed_proof: 401,
  stale_proof: 401,
  replayed_proof: 401,
  bad_proof: 401,
  no_route: 403,
  sender_mismatch: 403,
  wrong_recipient: 403,
  not_yours: 403,
  below_floor: 403,
  denied: 403,
  not_found: 404,
  request_timeout: 408,
  conflict: 409,
  too_large: 413,
  unsupported_body: 415,
  rate_limited: 429,
  too_many_holds: 429,
  mailbox_full: 429,
  upstream_unreachable: 502,
  unavailable: 503,
  upstream_timeout: 504,
} as const;

export type RefusalCode = keyof typeof STATUS_BY_CODE;

/** Why a request is refused. `reason` is sent to the caller; `cause` is only logged. */
export class Refusal extends Error {
  /** Seconds that the caller should wait before it retries. */
  readonly retryAfter: number | undefined;

  constructor(
    readonly code: RefusalCode,
    readonly reason: string,
    options: { retryAfter?: number; cause?: unknown } = {},
  ) {
    super(reason, options);
    this.retryAfter = options.retryAfter;
  }

  get status(): number {
    return STATUS_BY_CODE[this.code];
  }
}

export function badRequest(reason: string): Refusal {
  return new Refusal('bad_request', reason);
}

/** Fails closed: whatever was thrown becomes a refusal, and an unexpected error reveals no details to the caller. */
export function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal('unavailable', 'The gateway cannot decide or record this request now. Sign it again and retry.', {
    retryAfter: 1,
    cause: error,
  });
}

/** Returns the refusal of `step` instead of throwing it, so that a refusal with higher precedence can be reported first. */
export function orRefusal<T>(step: () => T): T | Refusal {
  try {
    return step();
  } catch (error) {
    return asRefusal(error);
  }
}
