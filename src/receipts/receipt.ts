import { sha256Hex } from '../core/hash.js';
import type { Name } from '../core/names.js';
import type { Posture } from '../core/posture.js';
import type { RefusalCode } from '../core/refusal.js';
import type { Tier } from '../policy/autonomy.js';
import type { Shown } from '../policy/shown.js';
import type { Decision, Need } from '../policy/verdict.js';
import { keyBytes, type PublicKey, type Voucher } from '../proof/keys.js';
import type { ProofName } from '../proof/registry.js';

/** A decision on a request, a step of a hold, a change of evidence, one that an endpoint denied, a change in a mailbox, or chain maintenance. */
export const EVENTS = ['decision', 'hold', 'evidence', 'endpoint', 'message', 'chain'] as const;

/** A receipt has of the headers only a trace id, and of a body or a query only the values under `show`. These field names are a stored format. */
export interface ReceiptFields {
  event: (typeof EVENTS)[number];
  /** For all but decisions: what happened, such as `approved` or `relation_granted`. */
  step?: string;
  actor?: Name;
  /** Who did it, where that is not the actor. */
  by?: Name;
  /** What the person who approved or rejected a hold wrote. */
  note?: string;
  action?: string;
  posture?: Posture;
  floor?: Posture;
  decision?: Decision;
  code?: RefusalCode;
  /** The request was forwarded whatever the decision. */
  mode?: 'shadow';
  needs?: readonly Need[];
  timing_waived?: true;
  class?: string;
  tier?: Tier;
  /** The effect, rule or budget that gave the tier, and its reason. */
  rule?: string;
  reason?: string;
  shown?: Shown;
  /** The actor's owner at that time, or the owner whose settings changed. */
  owner?: Name;
  hold?: string;
  /** The service that the agent called. `path` is then below its URL. */
  service?: string;
  method?: string;
  path?: string;
  operation?: string;
  recipient?: Name;
  declared_class?: string;
  scheme?: ProofName;
  /** For a name with no key in the directory: who vouched for it, and the key that signed this request, if one did. */
  vouched_by?: Voucher;
  signed_with?: PublicKey;
  bound?: true;
  challenged?: true;
  airlocked?: true;
  body_sha256?: string;
  /** From the caller's `traceparent`. */
  trace_id?: string;
  /** The stored evidence that the decision read; absent where there was none. */
  evidence?: object;
  /** The hash of the config in force. */
  policy?: string;
  detail?: Record<string, unknown>;
}

/** One line of the chain. The last receipt of a batch also has the key and the signature, in that order, last. */
export interface Receipt extends ReceiptFields {
  seq: number;
  /** The SHA-256 of the line before, without its `key` and `sig`. */
  prev: string;
  at: string;
  key?: PublicKey;
  sig?: string;
}

export const GENESIS = '0'.repeat(64);

/** A chain is named for the key that signs it. */
export function chainIdOf(key: PublicKey): string {
  return sha256Hex(keyBytes(key)).slice(0, 16);
}

export function receiptId(chain: string, seq: number): string {
  return `${chain}-${seq}`;
}

/** The number at the start of a line, which is much quicker to read than the whole receipt. */
export function seqOf(line: string): number | undefined {
  const digits = /^\{"seq":(\d{1,15}),/.exec(line)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The signed bytes. The hash of a batch's last receipt covers all earlier receipts. */
export function sealedBytes(head: string): Buffer {
  return Buffer.from(`cortexgate.receipts.v1\n${head}`);
}

export function withSeal(line: string, key: PublicKey, signature: Buffer): string {
  return `${line.slice(0, -1)},"key":"${key}","sig":"${signature.toString('base64')}"}`;
}

const SEAL = /,"key":"(ed25519:[\w+/]{43}=)","sig":"([\w+/]{85}[AQgw]==)"\}$/;

/** A line's hash, and its seal (the key and the signature) if it ends a batch. */
export function splitSeal(line: string): { hash: string; seal?: { key: string; signature: Buffer } } {
  const found = SEAL.exec(line);
  if (!found) return { hash: sha256Hex(line) };
  const [, key = '', signature = ''] = found;
  return {
    hash: sha256Hex(`${line.slice(0, found.index)}}`),
    seal: { key, signature: Buffer.from(signature, 'base64') },
  };
}
