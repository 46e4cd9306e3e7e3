import type { OutboundKey } from './outbound/outbound-key.js';

/** What a Kubernetes sidecar tells the servers about its pod. Outside a pod nothing changes it. */
export class PodState {
  /** The pod's own key and identity document, which replace `outbound.key`. */
  key: OutboundKey | undefined;
  /** Unset only while the agent is known to answer on loopback and on no address of the pod. */
  whyNotClosed: string | undefined = 'The agent has not been found listening yet.';
  /** Aborted when the pod begins to end, which is before the gateway is told to stop. */
  readonly ending = new AbortController();
  private readonly bySubject = new Map<string, string>();

  /** Sentences for an operator. Nothing is returned if there are none. */
  get warnings(): string[] | undefined {
    return this.bySubject.size > 0 ? [...this.bySubject.values()] : undefined;
  }

  /** Sets or clears the warning on a subject, and returns whether that changed it. */
  setWarning(subject: string, warning: string | undefined): boolean {
    if (this.bySubject.get(subject) === warning) return false;
    if (warning === undefined) this.bySubject.delete(subject);
    else this.bySubject.set(subject, warning);
    return true;
  }
}
