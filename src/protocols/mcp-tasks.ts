import { readRpc, RPC_CODES, RpcRefusal } from './json-rpc.js';
import { MCP_METHODS } from './mcp-methods.js';
import { taskIdList, type TaskIds } from './task-ids.js';

const RELATED_TASK = 'io.modelcontextprotocol/related-task';

/** The tasks of the 2025-11-25 revision, and those of the Tasks extension. */
export const MCP_TASKS: TaskIds = {
  notFoundCode: RPC_CODES.invalidParams,
  listKey: 'taskId',
  namedBy(request) {
    if (request.method !== 'POST') return [];
    const { method = '', params } = readRpc(request);
    const isOnTask = method.startsWith('tasks/');
    const own = isOnTask ? params?.text('taskId') : undefined;
    if (isOnTask && own === undefined && MCP_METHODS.get(method)?.doesWork)
      throw new RpcRefusal(RPC_CODES.invalidParams, `${method} needs params.taskId.`);
    const related = params?.object('_meta')?.object(RELATED_TASK)?.text('taskId');
    const watched = method === 'subscriptions/listen' ? taskIdList(params?.object('notifications'), 'taskIds') : [];
    return [own, related, ...watched].filter((id) => id !== undefined);
  },
  madeBy({ value }) {
    const task = value.resultType === 'task' ? value : value.task;
    return (task as { taskId?: unknown } | null | undefined)?.taskId;
  },
};
