import type { HeaderFields } from '../core/headers.js';
import type { Refusal } from '../core/refusal.js';
import type { Target } from './target.js';

/** A refusal or a hold, which the gateway reports to the caller in place of the server's response. */
export type Notice = {
  /** For a model or a person to read. */
  text: string;
  /** The gateway's usual body, for a program to read. */
  detail: { rule?: string };
} & ({ refusal: Refusal; hold?: undefined } | { hold: string; refusal?: undefined });

export interface RenderedResponse {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** A request whose body has not been validated, and may be malformed in any way. */
export interface RawRequest {
  method: string;
  target: Target;
  headers: HeaderFields;
  /** Empty on a streamed route. */
  body: Buffer;
  maxJsonDepth: number;
}

/** Renders refusals and holds for a protocol whose clients understand only that protocol's own responses. */
export interface ProtocolAdapter {
  /** The server issues session ids, and the gateway must restrict each session to the actor that opened it. */
  hasSessions: boolean;
  render(request: RawRequest, notice: Notice): RenderedResponse;
}
