import type { z } from 'zod';
import { a2aTasks } from '../protocols/a2a-tasks.js';
import { readRpc } from '../protocols/json-rpc.js';
import { MCP_TASKS } from '../protocols/mcp-tasks.js';
import type { Route } from '../protocols/route.js';
import * as value from './values.js';
import type { Report } from './yaml-file.js';

/** The keys of an MCP or A2A route that make the gateway read the server's responses. */
export const serverOptions = {
  filter_lists: value.flag.default(false).describe('MCP: leave out of lists what the caller would be refused.'),
  pin_tools: value.flag.default(false).describe('MCP: withhold a new or changed tool until an operator accepts it.'),
  own_tasks: value.flag.default(false).describe('MCP and A2A: only the actor that made a task can see or change it.'),
};

type Given = z.output<z.ZodObject<typeof serverOptions>> & { protocol?: string; upstream?: string };

function tasksOf({ path }: Route, { protocol, upstream = '' }: Given): Route['ownTasks'] {
  // An A2A agent may have one route for JSON-RPC and another for REST.
  return protocol === 'mcp' ? { ...MCP_TASKS, scope: `mcp ${path}` } : { ...a2aTasks(path), scope: `a2a ${upstream}` };
}

/** `report` takes paths within the route. */
export function withServerOptions(route: Route, given: Given, report: Report): Route {
  const { filter_lists: filtersLists, pin_tools: pinsTools, protocol } = given;
  for (const key of ['filter_lists', 'pin_tools'] as const)
    if (given[key] && protocol !== 'mcp') report([key], 'needs protocol: mcp');
  if (given.own_tasks && !protocol) report(['own_tasks'], 'needs protocol: mcp or protocol: a2a');
  if (!filtersLists && !pinsTools && !given.own_tasks) return route;

  const ownTasks = given.own_tasks ? tasksOf(route, given) : undefined;
  const read: Route['read'] = (request) => {
    const call = route.read(request);
    const { operation = '' } = call;
    const cursor =
      pinsTools && operation === 'tools/list' ? (readRpc(request).params?.text('cursor') ?? '') : undefined;
    return { ...call, cursor, tasks: ownTasks && [...new Set(ownTasks.namedBy(request, operation))] };
  };
  return { ...route, filtersLists, pinsTools, ownTasks, read };
}
