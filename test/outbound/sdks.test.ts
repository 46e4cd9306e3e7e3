import OpenAI from 'openai';
import Stripe from 'stripe';
import { describe, expect, it } from 'vitest';
import { SERVICE_KEY, withService } from './support.js';

const ROUTES = [
  {
    method: 'POST',
    path: '/v1/refunds',
    action: { rules: [{ when: 'int(args.amount) > 50', then: 'ask', reason: 'Too large.' }] },
  },
  {
    method: 'POST',
    path: '/v1/chat/completions',
    action: { rules: [{ when: 'args.max_completion_tokens > 50', then: 'ask', reason: 'Too large.' }] },
  },
];

/** Each makes one call with a number in it, as its SDK is usually set up, and retries twice. */
const SDKS = {
  stripe: ({ port }, amount: number, timeout?: number): Promise<any> =>
    new Stripe('sk_dummy', { host: '127.0.0.1', port, protocol: 'http', maxNetworkRetries: 2, timeout }).refunds.create(
      { amount },
    ),
  openai: ({ url }, amount: number, timeout?: number): Promise<any> =>
    new OpenAI({ apiKey: 'dummy', baseURL: `${url}/services/pay/v1`, maxRetries: 2, timeout }).chat.completions.create({
      model: 'any',
      messages: [],
      max_completion_tokens: amount,
    }),
};

const waitLong = (_service, config) => (config.limits.hold_wait = 600);
const failureOf = (call: Promise<unknown>): Promise<any> =>
  call.then(
    () => expect.unreachable('the call looked like a success'),
    (error: unknown) => error,
  );
const statusOf = (error) => error.statusCode ?? error.status;

describe.each(Object.entries(SDKS))('the %s SDK', (_name, call) => {
  it('reaches the service with a key that it does not have', async () => {
    const gateway = await withService(ROUTES);
    expect(await call(gateway, 20)).toMatchObject({ status: 'taken' });
    expect(gateway.service.received).toMatchObject([{ headers: { authorization: `Bearer ${SERVICE_KEY}` } }]);
  });

  it('throws for a held call without retrying, and passes once after approval', async () => {
    const gateway = await withService(ROUTES);
    const error = await failureOf(call(gateway, 900));
    const [hold, ...others] = await gateway.holds();
    expect([statusOf(error), error.code, others]).toEqual([428, 'held', []]);
    expect(error.message).toMatch(new RegExp(`has not run.*${hold.id}.*Too large.*make the same call again`));
    expect(await gateway.rig.metric('cortexgate_decisions_total', { decision: 'hold' })).toBe(1);

    await gateway.approve();
    expect(await call(gateway, 900)).toMatchObject({ status: 'taken' });
    expect(statusOf(await failureOf(call(gateway, 900)))).toBe(428);
    expect(gateway.service.received).toHaveLength(1);
  });

  it("throws for a rejection, with the person's note", async () => {
    const gateway = await withService(ROUTES, waitLong);
    const failure = failureOf(call(gateway, 900));
    await expect.poll(gateway.holds).toHaveLength(1);
    await gateway.rig.admin('POST', `/holds/${(await gateway.holds())[0].id}/reject`, { note: 'Not this one' });
    expect(await failure).toMatchObject({ code: 'denied', message: expect.stringContaining('Not this one') });
    expect(await gateway.holds()).toHaveLength(1);
  });

  it('joins its own hold when it times out and retries', async () => {
    const gateway = await withService(ROUTES, waitLong);
    await failureOf(call(gateway, 900, 500));
    await expect
      .poll(() => gateway.rig.receipts().filter(({ decision }) => decision === 'hold').length)
      .toBeGreaterThan(1);
    expect([(await gateway.holds()).length, gateway.service.received]).toEqual([1, []]);
  });

  it.each([
    [
      'asks for a retry',
      500,
      (response) =>
        response
          .writeHead(500, { 'x-should-retry': 'true', 'stripe-should-retry': 'true' })
          .end('{"error":{"message":"oops"}}'),
    ],
    ['breaks off', 502, (response) => response.destroy()],
  ])('makes no second hold when the service %s after the pass was used', async (_what, status, respond) => {
    const gateway = await withService(ROUTES, waitLong);
    gateway.service.respond = (_request, response) => respond(response);
    const failure = failureOf(call(gateway, 900));
    await gateway.approve();
    expect(statusOf(await failure)).toBe(status);
    expect([(await gateway.holds()).length, gateway.service.received.length]).toEqual([1, 1]);
  });

  it('makes no second hold when it times out after the pass was used', async () => {
    const gateway = await withService(ROUTES);
    gateway.service.respond = () => undefined;
    await failureOf(call(gateway, 900));
    await gateway.approve();
    expect(await failureOf(call(gateway, 900, 3000))).toMatchObject({ code: 'conflict' });
    expect([(await gateway.holds()).length, gateway.service.received.length]).toEqual([1, 1]);
  });

  it('makes no second hold when an identical call gets the pass', async () => {
    const gateway = await withService(ROUTES, waitLong);
    const both = Promise.allSettled([call(gateway, 900), call(gateway, 900)]);
    await expect.poll(() => gateway.rig.receipts().filter(({ decision }) => decision === 'hold')).toHaveLength(2);
    await gateway.approve();
    expect((await both).map((result: any) => result.value?.status ?? result.reason.code).sort()).toEqual([
      'conflict',
      'taken',
    ]);
    expect([(await gateway.holds()).length, gateway.service.received.length]).toEqual([1, 1]);
  });
});

it('the openai SDK gets each event of a stream before the next is sent', async () => {
  const { url, service } = await withService(ROUTES);
  let next: (text: string) => unknown = () => undefined;
  service.respond = (_request, response) => {
    next = (text) => response.write(`data: ${JSON.stringify({ choices: [{ delta: { content: text } }] })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    next('s');
  };
  const openai = new OpenAI({ apiKey: 'dummy', baseURL: `${url}/services/pay/v1` });
  const seen: unknown[] = [];
  for await (const chunk of await openai.chat.completions.create({
    model: 'any',
    messages: [],
    max_completion_tokens: 1,
    stream: true,
  })) {
    if (seen.push(chunk.choices[0]!.delta.content) === 2) break;
    next(SERVICE_KEY);
  }
  expect(seen).toEqual(['s', '*'.repeat(SERVICE_KEY.length)]);
});
