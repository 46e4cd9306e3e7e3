import type { RequestSoFar } from '../../admission/request.js';
import { sha256Hex } from '../../core/hash.js';
import { Refusal } from '../../core/refusal.js';
import type { ListItem } from '../../protocols/server-message.js';
import { UnknownTask } from '../../protocols/task-ids.js';
import type { Committer } from '../../receipts/committer.js';
import type { Transaction } from '../../store/commit.js';
import type { Collection, RecordReader } from '../../store/records.js';
import { type Renewal, renewalThreshold } from './mcp-sessions.js';

interface Task {
  /** A digest of the server and the task's id. */
  id: string;
  /** Empty for a caller without a proof. All such callers count as one. */
  actor: string;
  expiresAt: number;
}

const TASKS: Collection<Task> = {
  kind: 'task',
  id: ({ id }) => id,
  subject: ({ actor }) => actor,
  discardAt: ({ expiresAt }) => expiresAt,
};

function taskOf({ route, identity, snapshot }: RequestSoFar, taskId: string): Task {
  return {
    id: sha256Hex(JSON.stringify([route?.service, route?.ownTasks?.scope, taskId])),
    actor: identity?.name ?? '',
    expiresAt: Date.now() + snapshot.config.limits.task_ttl * 1000,
  };
}

async function liveTask(reader: RecordReader, { id }: Task): Promise<Task | undefined> {
  const found = await reader.get(TASKS, id);
  return found && Date.now() < found.expiresAt ? found : undefined;
}

/** Finding the longest unused tasks reads all of an actor's, so a hundredth of them go at once. */
async function makeRoom(transaction: Transaction, actor: string, cap: number): Promise<void> {
  if ((await transaction.count(TASKS, actor)) < cap) return;
  const own = (await transaction.list(TASKS, { subject: actor })).sort((one, other) => one.expiresAt - other.expiresAt);
  for (const task of own.slice(0, own.length - cap + Math.ceil(cap / 100))) await transaction.remove(TASKS, task);
}

/** Who made which MCP or A2A task. It is in the store, so that it outlives a restart and holds on every replica. */
export class TaskOwners {
  constructor(
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {}

  /** An unknown task and another's get the same refusal. For the caller's own, this returns a renewal if one is due. */
  async check(request: RequestSoFar): Promise<Refusal | Renewal | undefined> {
    const { call, route, shadowed } = request;
    if (!route?.ownTasks) return undefined;
    const due: Task[] = [];
    for (const task of (call?.tasks ?? []).map((id) => taskOf(request, id))) {
      const stored = await liveTask(this.store, task);
      // Shadow mode waives a 403, so tasks that were made before the gateway was installed keep working.
      if (stored?.actor !== task.actor)
        return new UnknownTask(shadowed ? 'not_yours' : 'not_found', route.ownTasks.notFoundCode);
      if (stored.expiresAt <= renewalThreshold(task)) due.push(task);
    }
    if (due.length === 0) return undefined;
    return async (transaction) => {
      for (const task of due)
        if ((await liveTask(transaction, task))?.actor === task.actor) await transaction.put(TASKS, task);
    };
  }

  async ownAmong(request: RequestSoFar, listed: readonly ListItem[]): Promise<ListItem[]> {
    const own: ListItem[] = [];
    for (const item of listed) {
      const task = taskOf(request, item.id);
      if ((await liveTask(this.store, task))?.actor === task.actor) own.push(item);
    }
    return own;
  }

  /** Records a task that a response names. A task never changes hands, so this throws a `Refusal` if it is another's. */
  async record(request: RequestSoFar, taskId: string): Promise<void> {
    const task = taskOf(request, taskId);
    const owner = await this.committer.change(async ({ transaction }) => {
      const earlier = await liveTask(transaction, task);
      if (earlier) return earlier.actor;
      await makeRoom(transaction, task.actor, request.snapshot.config.limits.tasks_per_actor);
      await transaction.put(TASKS, task);
      return task.actor;
    });
    if (owner !== task.actor && !request.shadowed)
      throw new Refusal(
        'upstream_unreachable',
        "The server answered with the id of another caller's task. Task ids must be unique.",
      );
  }
}
