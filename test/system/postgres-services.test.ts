import { expect, test } from 'vitest';
import { SERVICE_KEY, withService } from '../outbound/support.js';
import { dump } from '../support/postgres.js';
import { postgresForFile } from '../support/replicas.js';

const postgres = postgresForFile();

test("two replicas share a service's holds, passes and rate limits, and the database never has its key", async () => {
  const store = await postgres().newDatabase();
  const routes = [
    { path: '/refunds', action: 'ask' },
    { path: '/mail', action: 'mail' },
  ];
  const replica = () =>
    withService(routes, (_pay, config) => {
      config.store = store;
      config.policy.intents.mail = { rate_limit: '1/hour' };
    });
  const [one, other] = [await replica(), await replica()];
  expect([(await one.send('POST', '/mail')).status, (await other.send('POST', '/mail')).status]).toEqual([200, 429]);

  const { json } = await one.send('POST', '/refunds', '{}');
  expect((await other.send('POST', '/refunds', '{}')).json.id).toBe(json.id);
  const whileHeld = await dump(store);
  await other.approve();
  const both = await Promise.all([one, other].map(({ send }) => send('POST', '/refunds', '{}')));
  expect(both.filter(({ status }) => status === 200)).toHaveLength(1);
  expect([...one.service.received, ...other.service.received].filter(({ url }) => url === '/refunds')).toHaveLength(1);
  for (const text of [whileHeld, await dump(store)]) {
    const has = (part) => text.includes(part) || text.includes(Buffer.from(part).toString('hex'));
    expect([has('/refunds'), has(SERVICE_KEY)]).toEqual([true, false]);
  }
});
