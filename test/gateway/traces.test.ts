import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { Rig } from '../support/rig.js';

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const traceparent = `00-${TRACE}-${PARENT}-01`;

/** A collector on loopback, and the variables that name it. */
async function collect(variables = {}) {
  const collector = await Agent.start();
  collector.respond = (_request, response) => response.end();
  for (const [name, value] of Object.entries({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...variables }))
    vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return collector;
}

test('a traceparent is passed on, also by a hold, and only a valid one gives the receipt a trace_id', async () => {
  const rig = await Rig.start();
  const invalid = [
    `00-${'0'.repeat(32)}-${PARENT}-01`,
    `ff${traceparent.slice(2)}`,
    `${traceparent}-x`,
    traceparent.toUpperCase(),
    '=1+1',
  ];
  for (const value of [traceparent, `01${traceparent.slice(2)}-x`, ...invalid])
    await rig.push(planner, {}, { traceparent: value });
  expect(rig.receipts().map(({ trace_id }) => trace_id)).toEqual([TRACE, TRACE, ...invalid.map(() => undefined)]);

  const { id } = (await rig.push(stranger, {}, { traceparent })).json;
  await rig.admin('POST', `/holds/${id}/approve`);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect([0, -1].map((at) => rig.agent.received.at(at)!.headers.traceparent)).toEqual([traceparent, traceparent]);
  expect(rig.receipts().find(({ step }) => step === 'delivering').trace_id).toBe(TRACE);
});

test("each decision is one span, under the caller's", async () => {
  const collector = await collect({ OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_SERVICE_NAME: 'front' });
  const rig = await Rig.start();
  const admitted = await rig.push(planner, {}, { traceparent });
  const held = await rig.push(stranger);
  await rig.send('POST', '/api/ipoll/push');
  await rig.push(planner, {}, { traceparent: `00-${TRACE}-${PARENT}-00` });
  await rig.stop();

  const sent = collector.received.flatMap(({ body }) => JSON.parse(body).resourceSpans);
  const valuesOf = ({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]));
  const spans = sent.flatMap(({ scopeSpans }) => scopeSpans[0].spans);
  expect([collector.received[0]!.url, valuesOf(sent[0].resource)['service.name']]).toEqual(['/v1/traces', 'front']);
  expect(spans[0]).toMatchObject({ name: 'decide ipoll_push', traceId: TRACE, parentSpanId: PARENT });
  expect(spans.map(valuesOf)).toMatchObject([
    {
      'cortexgate.decision': 'admit',
      'cortexgate.actor': planner.name,
      'cortexgate.receipt': admitted.headers['cortex-receipt'],
    },
    { 'cortexgate.decision': 'hold', 'cortexgate.hold': held.json.id },
    { 'cortexgate.decision': 'reject', 'cortexgate.code': 'unsigned' },
  ]);
});

test.each([
  [{}, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '', OTEL_SERVICE_NAME: 'front' }, false],
  [{ OTEL_SDK_DISABLED: 'True' }, false],
])('with %j, the SDK is loaded: %s', async (variables, isLoaded) => {
  const collector = await collect(variables);
  const rig = await Rig.prepare();
  const [probe, list] = [join(rig.folder, 'probe.mjs'), join(rig.folder, 'loaded')];
  writeFileSync(
    probe,
    `import { writeFileSync } from 'node:fs'; import { createRequire } from 'node:module';
     process.on('exit', () => writeFileSync(${JSON.stringify(list)}, Object.keys(createRequire(import.meta.url).cache).join()));`,
  );
  await rig.spawn(['--import', pathToFileURL(probe).href]);
  await rig.push(planner);
  await rig.stop();
  expect(readFileSync(list, 'utf8').includes('@opentelemetry/sdk')).toBe(isLoaded);
  expect(collector.received.map(({ headers }) => headers['content-type'])).toEqual(
    isLoaded ? ['application/x-protobuf'] : [],
  );
});

test('a protocol that the gateway lacks is a warning', async () => {
  await collect({ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  const rig = await Rig.start();
  expect((await rig.push(planner)).status).toBe(200);
  expect(rig.logs.map(({ msg }) => msg)).toContainEqual(expect.stringContaining('http/protobuf or http/json'));
});

test('a collector that refuses spans is logged, and fails no request', async () => {
  const collector = await collect();
  collector.respond = (_request, response) => response.writeHead(400).end();
  const rig = await Rig.start();
  expect((await rig.push(planner)).status).toBe(200);
  await rig.stop();
  expect(rig.logs.map(({ msg }) => msg)).toContain('sending traces failed');
});
