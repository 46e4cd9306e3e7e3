import type { Evaluator } from '../../admission/evaluator.js';
import { isAlwaysRefused } from '../../admission/listing.js';
import type { RequestSoFar } from '../../admission/request.js';
import { asRefusal, Refusal } from '../../core/refusal.js';
import { parseJson } from '../../core/text.js';
import type { ToolPins } from '../../evidence/tools/pins.js';
import { A2A_SENDS } from '../../protocols/a2a-tasks.js';
import { type Route, routeName } from '../../protocols/route.js';
import { type ListItem, ServerMessage, unreadableMessage } from '../../protocols/server-message.js';
import type { Committer } from '../../receipts/committer.js';
import type { RecordReader } from '../../store/records.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import { rewriteMessages } from '../../upstream/rewrite-messages.js';
import type { Renewal } from './mcp-sessions.js';
import { responseTo } from './protocol-responses.js';
import { TaskOwners } from './task-owners.js';

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const TOOL_CALL = 'tools/call:';

/** MCP's lists: the key of each in a result, the key that names an item, and the method that uses one. */
const LISTS = [
  ['tools', 'name', 'tools/call'],
  ['prompts', 'name', 'prompts/get'],
  ['resources', 'uri', 'resources/read'],
] as const;

const LISTING = /^(?:(?:tools|prompts|resources|tasks)\/list|resources\/directory\/read:.*|ListTasks)$/s;

export interface GuardParts {
  store: RecordReader;
  committer: Committer;
  cachedEvaluator: Evaluator;
  toolPins: ToolPins;
}

type Routed = RequestSoFar & { route: Route };

/** The route and the tool, if this is a call of a tool on a route that pins them. */
function pinnedCall({ route, call }: RequestSoFar): [route: string, name: string] | undefined {
  return route?.pinsTools && call?.operation?.startsWith(TOOL_CALL)
    ? [routeName(route), call.operation.slice(TOOL_CALL.length)]
    : undefined;
}

/** An MCP server may send any response on any stream, and replays old ones on a stream that is resumed. */
function needsReading(request: RequestSoFar): request is Routed {
  const { route, call, http } = request;
  if (!route || !(route.filtersLists === true || route.pinsTools === true || route.ownTasks)) return false;
  if (route.adapter?.hasSessions) return http.method !== 'DELETE';
  return call?.operation === 'ListTasks' || A2A_SENDS.includes(call?.operation);
}

/** Applies a route's `filter_lists`, `pin_tools` and `own_tasks`, to calls and to the server's responses. */
export class ServerGuard {
  private readonly tasks: TaskOwners;

  constructor(private readonly parts: GuardParts) {
    this.tasks = new TaskOwners(parts.store, parts.committer);
  }

  /** False if `check` is known to find nothing. */
  needsCheck(request: RequestSoFar): boolean {
    const tool = pinnedCall(request);
    return Boolean(request.call?.tasks?.length) || (tool !== undefined && !this.parts.toolPins.isKnownAllowed(...tool));
  }

  /** Refuses a call of a withheld tool, and one that names a task which is not the caller's. */
  async check(request: RequestSoFar): Promise<Refusal | Renewal | undefined> {
    const tool = pinnedCall(request);
    return (tool && (await this.parts.toolPins.check(...tool))) ?? this.tasks.check(request);
  }

  /** `onFailure` is told of an error in a stream that has begun, which can no longer get an error status. */
  filterFor(request: RequestSoFar, onFailure: (refusal: Refusal) => void): ResponseFilter | undefined {
    if (!needsReading(request)) return undefined;
    // Each event of a stream names its task again.
    const known = new Set(request.call?.tasks);
    return rewriteMessages(Math.max(MAX_MESSAGE_BYTES, request.snapshot.config.limits.body), {
      rewrite: (text) =>
        this.rewrite(request, text, known).catch((error: unknown) => {
          const refusal = asRefusal(error);
          throw refusal.status < 500 ? unreadableMessage(refusal.reason) : refusal;
        }),
      failed(error) {
        const refusal = asRefusal(error);
        onFailure(refusal);
        const { body } = responseTo(request, { type: 'refusal', refusal }, request.route.adapter);
        return request.call?.awaited?.id !== undefined && typeof body === 'string' ? body : undefined;
      },
    });
  }

  private async rewrite(request: Routed, text: string, knownTasks: Set<string>): Promise<string> {
    const { route, call } = request;
    const message = new ServerMessage(text);
    if (!message.result) return text;
    const isOwnAnswer =
      call?.awaited !== undefined && (!route.adapter?.hasSessions || message.id === parseJson(call.awaited.id ?? ''));
    // The result of any other call may have a field with a list's name.
    if (!isOwnAnswer || LISTING.test(call.operation ?? '')) await this.filterLists(request, message, isOwnAnswer);
    const taskId = route.ownTasks?.madeBy(message.result);
    if (typeof taskId === 'string' && taskId !== '' && !knownTasks.has(taskId)) {
      await this.tasks.record(request, taskId);
      knownTasks.add(taskId);
    }
    return message.text;
  }

  private async filterLists(request: Routed, message: ServerMessage, isOwnAnswer: boolean): Promise<void> {
    const { route, shadowed } = request;
    for (const list of route.filtersLists === true || route.pinsTools ? LISTS : []) {
      const [key, idKey] = list;
      const kept = await message.filterList(key, idKey, async (listed) => {
        const items =
          key === 'tools' && route.pinsTools ? await this.notWithheld(request, listed, message, isOwnAnswer) : listed;
        return route.filtersLists ? this.notRefused(request, items, list) : items;
      });
      // A shared cache must not give one caller's list to another.
      if (kept !== undefined && route.filtersLists) message.replace('cacheScope', 'private');
    }
    if (!route.ownTasks || shadowed) return;
    const own = await message.filterList('tasks', route.ownTasks.listKey, (listed) =>
      this.tasks.ownAmong(request, listed),
    );
    // The server's total counts every caller's tasks.
    for (const key of ['totalSize', 'total_size']) message.replace(key, own ?? 0);
  }

  private async notWithheld(
    { route, call, shadowed }: Routed,
    listed: ListItem[],
    { result }: ServerMessage,
    isOwnAnswer: boolean,
  ): Promise<ListItem[]> {
    const next = result?.field('nextCursor');
    const cursors = {
      cursor: isOwnAnswer ? call?.cursor : undefined,
      nextCursor: typeof next === 'string' && next !== '' ? next : undefined,
    };
    const accepted = await this.parts.toolPins.noteList(routeName(route), listed, cursors);
    return shadowed ? listed : accepted;
  }

  private async notRefused(
    request: Routed,
    listed: ListItem[],
    [, idKey, method]: (typeof LISTS)[number],
  ): Promise<ListItem[]> {
    const kept: ListItem[] = [];
    for (const item of listed) {
      const call = { method, params: { [idKey]: item.id } };
      if (!(await isAlwaysRefused(this.parts.cachedEvaluator, request, request.route, call))) kept.push(item);
    }
    return kept;
  }
}
