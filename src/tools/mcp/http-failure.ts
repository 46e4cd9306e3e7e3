import { INTERNAL_ERROR, type JSONRPCErrorResponse, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client';
import { ConnectionError } from '../../client/errors.js';
import { parseJson, quoted } from '../../core/text.js';

type RpcError = JSONRPCErrorResponse['error'];

function bodyOf(failure: SdkHttpError): { text: string; error?: Partial<RpcError> | null; reason?: unknown } {
  const text = typeof failure.data.text === 'string' ? failure.data.text : '';
  return { ...(parseJson(text) as object), text };
}

/** The JSON-RPC error that the server sent, whatever the HTTP status was. */
export function rpcErrorIn(failure: unknown): RpcError | undefined {
  if (failure instanceof ProtocolError) return { code: failure.code, message: failure.message };
  const error = failure instanceof SdkHttpError ? bodyOf(failure).error : undefined;
  return Number.isInteger(error?.code) && typeof error?.message === 'string' ? (error as RpcError) : undefined;
}

function describe(failure: unknown, { origin, pathname }: URL): string {
  if (failure instanceof ConnectionError) return failure.message;
  if (!(failure instanceof SdkHttpError)) return ConnectionError.from(origin, failure).message;
  const { reason, text } = bodyOf(failure);
  return `${origin}${pathname} answered ${failure.status}: ${typeof reason === 'string' ? reason : quoted(text, 200)}`;
}

/** The JSON-RPC error that a failed HTTP exchange carries, or else one that says what happened. */
export function rpcErrorOf(failure: unknown, url: URL): RpcError {
  return rpcErrorIn(failure) ?? { code: INTERNAL_ERROR, message: describe(failure, url) };
}
