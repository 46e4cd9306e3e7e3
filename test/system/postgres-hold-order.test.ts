import { expect, test } from 'vitest';
import { approve, holdsOf, mcpPolicy, post, waitForOneHold, toolCall } from '../protocols/support.js';
import { planner, stranger } from '../support/actors.js';
import { postgresForFile, threeReplicas } from '../support/replicas.js';

const postgres = postgresForFile();

/** Three replicas whose agents log to one list, and respond with the status that `statusOf` resolves to. */
async function start(statusOf: (content: string) => number | Promise<number>) {
  const rigs = await threeReplicas(await postgres().newDatabase(), mcpPolicy);
  const arrivals: string[] = [];
  for (const { agent } of rigs) {
    agent.respond = async (_request, response) => {
      const { content } = JSON.parse(agent.received.at(-1)!.body);
      arrivals.push(content);
      response.writeHead(await statusOf(content)).end();
    };
  }
  return { rigs, arrivals };
}

test("one sender's holds arrive in order across replicas when an agent responds with 503 once", async () => {
  let attempts = 0;
  const { rigs, arrivals } = await start(() => (++attempts === 1 ? 503 : 200));
  for (const index of [0, 1, 2, 3, 4]) await rigs[index % 3]!.push(stranger, { content: String(index + 1) });
  await rigs[0].admin('PUT', `/relations/${stranger.name}`, {});
  await expect.poll(() => holdsOf(rigs[0], 'delivered')).toHaveLength(5);
  expect(arrivals).toEqual(['1', '1', '2', '3', '4', '5']);
});

test("while one replica delivers a hold, the others skip its sender's later holds and deliver the rest", async () => {
  let finishFirst!: (status: number) => void;
  const firstStatus = new Promise<number>((resolve) => (finishFirst = resolve));
  const { rigs, arrivals } = await start((content) => (content === 'first' ? firstStatus : 200));
  // The other sender has an unused MCP pass that is older than its message. A pass is not in the delivery order.
  await post(rigs[0], toolCall('refund'));
  await approve(rigs[0], await waitForOneHold(rigs[0]));
  const first = (await rigs[0].push(stranger, { content: 'first' })).json.id;
  const second = (await rigs[1].push(stranger, { content: 'second' })).json.id;
  const other = (await rigs[2].push(planner, { content: 'other', poll_type: 'TASK' })).json.id;

  await approve(rigs[0], first);
  await expect.poll(() => arrivals).toEqual(['first']);
  const idle = rigs.find(({ agent }) => agent.received.length === 0)!;
  await approve(idle, second);
  await approve(idle, other);
  await expect.poll(() => idle.holdStatus(other)).toBe('delivered');
  expect(arrivals).toEqual(['first', 'other']);

  finishFirst(200);
  await expect.poll(() => idle.holdStatus(second)).toBe('delivered');
  expect(arrivals).toEqual(['first', 'other', 'second']);
});
