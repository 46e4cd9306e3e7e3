import { badRequest } from '../core/refusal.js';
import { isPlainObject, type JsonObject, readJsonObject } from './json-body.js';
import { readRpc } from './json-rpc.js';
import { queryKeys } from './key-spelling.js';
import type { RouteRequest } from './route.js';
import { taskIdList, type TaskIds } from './task-ids.js';

type Named = (string | undefined)[];

export const A2A_SENDS: readonly unknown[] = ['SendMessage', 'SendStreamingMessage'];
const ON_TASK = ['GetTask', 'CancelTask', 'SubscribeToTask'];
const isOnPushConfig = (operation: string): boolean => operation.includes('PushNotificationConfig');

/** In these 0.3 methods `id` is the task's. In their 1.0 forms it is the push configuration's. */
const LEGACY_BY_ID = /^tasks\/pushNotificationConfig\/(?:get|list|delete)$/;

const taskIdIn = (holder: JsonObject | undefined): string | undefined => holder?.text('taskId', 'task_id');

/** In protobuf's JSON, an empty string is a field that is not set. */
const withoutUnset = (ids: Named): string[] => ids.filter((id): id is string => Boolean(id));

function namedBySend(params: JsonObject | undefined): string[] {
  // 0.3's protobuf calls the message `request`, and its parsers accept that name too.
  const messages = [params?.object('message'), params?.object('request')];
  const push = params?.object('configuration')?.object('taskPushNotificationConfig', 'task_push_notification_config');
  const references = messages.flatMap((message) => taskIdList(message, 'referenceTaskIds', 'reference_task_ids'));
  return withoutUnset([...messages.map(taskIdIn), taskIdIn(push), ...references]);
}

/** 0.3 over REST names a task as `tasks/ID`, and some servers believe the body and not the path. */
function resourceNamesIn(params: JsonObject | undefined): Named {
  const names = withoutUnset([params?.text('name'), params?.text('parent'), params?.object('config')?.text('name')]);
  return names.map((name) => {
    const id = /^tasks\/([^/]+)(?:\/pushNotificationConfigs(?:\/[^/]*)?)?$/.exec(name)?.[1];
    if (id === undefined) throw badRequest('A resource name must be tasks/ID, or tasks/ID/pushNotificationConfigs/ID.');
    return id;
  });
}

/** The task comes last in the path, or just before `pushNotificationConfigs`. */
function taskInPath({ target: { segments } }: RouteRequest, operation: string): string | undefined {
  if (operation === 'GetTask') return segments.at(-1);
  if (ON_TASK.includes(operation)) return segments.at(-1)?.replace(/:\w+$/, '');
  return segments.at(/^(?:Get|Delete)/.test(operation) ? -3 : -2);
}

function namedInQuery({ target: { query } }: RouteRequest, keys: readonly string[]): Named {
  return queryKeys(query)
    .filter(({ read }) => keys.includes(read))
    .flatMap(({ written }) => {
      if (!query.has(written)) throw badRequest('Separate the parts of a query with &.');
      return query.getAll(written);
    });
}

function restParams({ body, headers, maxJsonDepth }: RouteRequest): JsonObject | undefined {
  // The route has accepted the body, so it is empty, `null` or an object.
  return body.includes('{') ? readJsonObject(body, headers, maxJsonDepth) : undefined;
}

/** A2A 1.0 and 0.3. JSON-RPC is at `path`, and REST below it. */
export function a2aTasks(path: string): TaskIds {
  const depth = path.split('/').length - 2;
  return {
    notFoundCode: -32001,
    listKey: 'id',
    namedBy(request, operation) {
      const isSend = A2A_SENDS.includes(operation);
      if (!isSend && !ON_TASK.includes(operation) && !isOnPushConfig(operation)) return [];
      const rpc = request.target.segments.length === depth ? readRpc(request) : undefined;
      const params = rpc ? rpc.params : restParams(request);
      if (isSend) return namedBySend(params);
      const byId = ON_TASK.includes(operation) || LEGACY_BY_ID.test(rpc?.method ?? '');
      const inBody = byId ? params?.text('id') : taskIdIn(params);
      const main = rpc ? inBody : taskInPath(request, operation);
      const inQuery = namedInQuery(request, byId ? ['id', 'taskid'] : ['taskid']);
      // No task has an empty id, so a call that names none is not found.
      return [main ?? '', ...withoutUnset([inBody, taskIdIn(params), ...resourceNamesIn(params), ...inQuery])];
    },
    madeBy({ value }) {
      // Over 0.3's JSON-RPC the result is the task or the event. The other forms wrap it in one key.
      if (value.kind === 'task') return value.id;
      if (isPlainObject(value.task)) return value.task.id;
      const [event] = value.kind === undefined ? Object.values(value).filter(isPlainObject) : [value];
      return event?.taskId ?? event?.task_id;
    },
  };
}
