import { badRequest } from '../core/refusal.js';
import { foldCase } from '../core/text.js';
import type { Target } from './target.js';

/** The operation of a request for the public agent card. It is not an A2A method. */
export const CARD = 'card';
export const CARD_PATHS = ['/.well-known/agent-card.json', '/.well-known/agent.json'];

/** A tenant in 1.0, `/v1` in 0.3, or both. */
const PREFIX = '(?:/[^/]+)?(?:/v1)?';
const TASK = `${PREFIX}/tasks/(?![^/]*:(?:subscribe|cancel)$)[^/]+`;
const CONFIGS = `${PREFIX}/tasks/[^/]+/pushNotificationConfigs`;

const REST_FORMS = (
  [
    [`POST ${PREFIX}/message:send`, 'SendMessage'],
    [`POST ${PREFIX}/message:stream`, 'SendStreamingMessage'],
    [`POST ${PREFIX}/tasks/[^/]+:cancel`, 'CancelTask'],
    [`(?:GET|POST) ${PREFIX}/tasks/[^/]+:subscribe`, 'SubscribeToTask'],
    [`GET ${TASK}`, 'GetTask'],
    [`GET ${PREFIX}/tasks`, 'ListTasks'],
    [`POST ${CONFIGS}`, 'CreateTaskPushNotificationConfig'],
    [`GET ${CONFIGS}`, 'ListTaskPushNotificationConfigs'],
    [`GET ${CONFIGS}/[^/]+`, 'GetTaskPushNotificationConfig'],
    [`DELETE ${CONFIGS}/[^/]+`, 'DeleteTaskPushNotificationConfig'],
    [`GET ${PREFIX}/extendedAgentCard`, 'GetExtendedAgentCard'],
    ['GET (?:/[^/]+)?/v1/card', 'GetExtendedAgentCard'],
    [String.raw`GET /\.well-known/agent(?:-card)?\.json`, CARD],
  ] as const
).map(([form, operation]) => ({ operation, exact: new RegExp(`^${form}$`), loose: new RegExp(`^${form}$`, 'i') }));

/**
 * The method that a REST request stands for, below a base of `depth` segments. Servers differ in whether they fold case
 * and decode before they route, and in whether `/tasks/tasks` names a task or a tenant, so every reading must agree.
 */
export function restOperation(method: string, { path, segments }: Target, depth: number): string | undefined {
  const line = (parts: readonly string[]): string => `${method === 'HEAD' ? 'GET' : method} /${parts.join('/')}`;
  const asSent = line(path.split('/').slice(1 + depth, 1 + segments.length));
  const decoded = foldCase(line(segments.slice(depth)));
  const exact = REST_FORMS.filter((form) => form.exact.test(asSent));
  const loose = REST_FORMS.filter((form) => form.loose.test(decoded));
  if (loose.length <= 1 && exact.length === loose.length && exact[0] === loose[0]) return exact[0]?.operation;
  throw badRequest('This path can be read as more than one A2A method. Spell it as the protocol does.');
}
