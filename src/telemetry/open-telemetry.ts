import { setTimeout as sleep } from 'node:timers/promises';
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { backgroundErrors, type Log } from './log.js';
import type { Protocol, Traces } from './traces.js';

/** A collector that is down must not keep the gateway from stopping. */
const CLOSE_MILLISECONDS = 3000;

/** The SDK reads the endpoint, headers, sampler and batch sizes from the environment itself. */
export function openTelemetryTraces(agent: string, protocol: Protocol, log: Log): Traces {
  const onError = backgroundErrors(log, 'sending traces');
  setGlobalErrorHandler(onError);
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'cortexgate', 'cortexgate.agent': agent }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(protocol === 'http/json' ? new JsonExporter() : new ProtobufExporter())],
  });
  const tracer = provider.getTracer('cortexgate');
  const propagator = new W3CTraceContextPropagator();
  return {
    record({ name, startedAt, headers, attributes, failed }) {
      const startTime = Date.now() - (performance.now() - startedAt);
      const parent = propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter);
      const span = tracer.startSpan(name, { kind: SpanKind.SERVER, startTime, attributes }, parent);
      if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();
    },
    close: () =>
      Promise.race([provider.shutdown().catch(onError), sleep(CLOSE_MILLISECONDS, undefined, { ref: false })]),
  };
}
