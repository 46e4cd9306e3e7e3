import type { SignedRequest } from '../proof/registry.js';
import { parseTarget } from '../protocols/target.js';
import type { ReceivedRequest } from './request.js';

/** Whether a signature over this target as received could have been made for another request, sent through the ingress. */
function isPublicFormOfAnother({ snapshot, http, target }: ReceivedRequest, prefix: string): boolean {
  if (!`${target.path}/`.startsWith(`${prefix}/`)) return false;
  const { segments } = parseTarget(target.path.slice(prefix.length) || '/', { separators: true });
  return snapshot.routes.match(http.method, segments) !== undefined;
}

/**
 * The forms in which a caller may have signed a request, where `public_url` has a path that an ingress strips: with
 * that prefix, or without it if the caller reaches the gateway directly. A signed path stands for one routed request.
 * Returns nothing where there is no prefix, or the proof covers no path.
 */
export function signedForms(request: ReceivedRequest): [SignedRequest, ...SignedRequest[]] | undefined {
  const { http, target } = request;
  const pathStart = http.origin.indexOf('/', 'https://'.length);
  if (pathStart < 0 || !http.headers.has('signature-input')) return undefined;
  const [origin, prefix] = [http.origin.slice(0, pathStart), http.origin.slice(pathStart)];
  const forms: [SignedRequest, ...SignedRequest[]] = [{ ...http, origin, target: prefix + http.target }];
  // An ingress makes `/` of both `/prefix/` and `/prefix`.
  if (target.path === '/') forms.push({ ...http, origin, target: prefix + http.target.slice(1) });
  if (!isPublicFormOfAnother(request, prefix)) forms.push(http);
  return forms;
}
