import { Refusal } from '../core/refusal.js';
import type { JsonObject } from './json-body.js';
import type { RouteRequest } from './route.js';

/** Where a protocol's messages name tasks. */
export interface TaskIds {
  /** The JSON-RPC code with which the protocol's own servers say that there is no such task. */
  notFoundCode: number;
  /** Every task that a server might take this call to name. Throws a `Refusal` if that is ambiguous. */
  namedBy(request: RouteRequest, operation: string): string[];
  /** The task that this result of a call is about, and so may have made. */
  madeBy(result: JsonObject): unknown;
  /** The key of a task's id in a list of tasks. */
  listKey: string;
}

/** The task does not exist, has been forgotten or is another caller's. */
export class UnknownTask extends Refusal {
  constructor(
    code: 'not_found' | 'not_yours',
    readonly rpcCode: number,
  ) {
    super(code, 'Task not found: you have no task with this id.');
  }
}

/** Each named task costs a look-up. */
const MAX_NAMED_TASKS = 100;

export function taskIdList(holder: JsonObject | undefined, name: string, ...aliases: string[]): string[] {
  const ids = holder?.field(name, ...aliases) ?? [];
  if (Array.isArray(ids) && ids.length <= MAX_NAMED_TASKS && ids.every((id) => typeof id === 'string')) return ids;
  throw new Refusal('bad_request', `${name} must be a list of up to ${MAX_NAMED_TASKS} strings.`);
}
