import { z } from 'zod';
import { parseJson } from '../core/text.js';
import { type Container, type Edit, type Handler, handler, parseWith, type Pod, userContainers } from './pod.js';

const ISTIO_PROXY = 'istio-proxy';
const PROXIES = [ISTIO_PROXY, 'linkerd-proxy'];
/** Istio points probes and hooks at its own proxy, and keeps the originals in this variable, by their new paths. */
const ISTIO_ORIGINALS = 'ISTIO_KUBE_APP_PROBERS';

export function isMeshProxy({ name }: Container): boolean {
  return PROXIES.includes(name);
}

export function hasIstio(pod: Pod): boolean {
  return userContainers(pod).some(({ container }) => container.name === ISTIO_PROXY);
}

/** The gateway starts first, except after a mesh's own native sidecar, without which the pod has no network. */
export function gatewayPosition({ spec }: Pod): number {
  return (spec.initContainers ?? []).findLastIndex(isMeshProxy) + 1;
}

export interface IstioOriginals {
  byPath: Map<string, Handler>;
  /** The edit that stores `byPath` again. */
  save(): Edit;
}

/** Returns nothing unless Istio has rewritten probes in this pod. */
export function istioOriginals(pod: Pod): IstioOriginals | undefined {
  const proxy = userContainers(pod).find(({ container }) => container.name === ISTIO_PROXY);
  const index = proxy?.container.env?.findIndex(({ name }) => name === ISTIO_ORIGINALS) ?? -1;
  const text = proxy?.container.env?.[index]?.value;
  if (!proxy || typeof text !== 'string') return undefined;
  const schema = z.object({ [ISTIO_ORIGINALS]: z.record(z.string(), handler) });
  const byPath = new Map(Object.entries(parseWith(schema, { [ISTIO_ORIGINALS]: parseJson(text) })[ISTIO_ORIGINALS]));
  const path = [...proxy.path, 'env', index, 'value'];
  return { byPath, save: () => ({ op: 'add', path, value: JSON.stringify(Object.fromEntries(byPath)) }) };
}
