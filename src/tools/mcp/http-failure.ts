import { INTERNAL_ERROR, type JSONRPCErrorResponse, SdkHttpError } from '@modelcontextprotocol/client';
import { causeOf } from '../../core/input-error.js';
import { parseJson, quoted } from '../../core/text.js';

type RpcError = JSONRPCErrorResponse['error'];

/** The JSON-RPC error that a failed HTTP exchange carries, or else one that says what happened. */
export function rpcErrorOf(failure: unknown, url: URL): RpcError {
  if (!(failure instanceof SdkHttpError)) {
    const cause = failure instanceof Error ? (failure.cause ?? failure) : failure;
    return { code: INTERNAL_ERROR, message: `No answer from ${url.origin}: ${causeOf(cause)}.` };
  }
  const { status, text = '' } = failure.data as { status: number; text?: string };
  const { error, reason } = (parseJson(text) ?? {}) as { error?: Partial<RpcError> | null; reason?: unknown };
  if (Number.isInteger(error?.code) && typeof error?.message === 'string') return error as RpcError;
  const detail = typeof reason === 'string' ? reason : quoted(text, 200);
  return { code: INTERNAL_ERROR, message: `${url.origin}${url.pathname} answered ${status}: ${detail}` };
}
