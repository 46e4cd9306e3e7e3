import type { Name } from '../core/names.js';
import { Claims } from './claims.js';
import { Ains, Cortex } from './cortex.js';
import { Evidence } from './evidence.js';
import { Holds } from './holds.js';
import { IPoll } from './ipoll.js';
import { Snaft } from './snaft.js';
import { Transport, type TransportOptions } from './transport.js';

export type ClientOptions = TransportOptions;

/** One actor's calls to one gateway's proxy port. */
export class Client {
  /** The name that signs each request. */
  readonly name: Name;
  /** For any other signed request. */
  readonly transport: Transport;
  readonly cortex: Cortex;
  readonly ains: Ains;
  readonly ipoll: IPoll;
  readonly snaft: Snaft;
  readonly holds: Holds;
  readonly evidence: Evidence;
  readonly claims: Claims;

  constructor(options: ClientOptions) {
    this.name = options.key.name;
    this.transport = new Transport(options);
    this.cortex = new Cortex(this.transport);
    this.ains = new Ains(this.transport);
    this.ipoll = new IPoll(this.transport);
    this.snaft = new Snaft(this.transport);
    this.holds = new Holds(this.transport);
    this.evidence = new Evidence(this.transport);
    this.claims = new Claims(this.transport);
  }
}
