import type { Log } from './log.js';

export interface DecisionSpan {
  name: string;
  /** As `performance.now()` gave it. The span ends when it is recorded. */
  startedAt: number;
  /** The caller's W3C trace context. */
  headers: { traceparent?: string; tracestate?: string };
  attributes: Record<string, string | undefined>;
  /** The gateway could not decide. A refusal is no error. */
  failed: boolean;
}

export interface Traces {
  record(span: DecisionSpan): void;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** As the OpenTelemetry specification has it, an empty variable is unset, and letter case does not matter in a choice. */
function variable(name: string): string | undefined {
  return process.env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
}

/** Loads the OpenTelemetry SDK if the environment asks for traces. A setting that it cannot follow stops no gateway. */
export async function startTraces(agent: string, log: Log): Promise<Traces | undefined> {
  const endpoint = variable('EXPORTER_OTLP_TRACES_ENDPOINT') ?? variable('EXPORTER_OTLP_ENDPOINT');
  const exporter = variable('TRACES_EXPORTER') ?? (endpoint === undefined ? 'none' : 'otlp');
  if (exporter === 'none' || variable('SDK_DISABLED') === 'true') return undefined;
  const asked = variable('EXPORTER_OTLP_TRACES_PROTOCOL') ?? variable('EXPORTER_OTLP_PROTOCOL') ?? PROTOCOLS[0];
  const protocol = PROTOCOLS.find((known) => known === asked);
  if (!exporter.split(/\s*,\s*/).includes('otlp')) {
    log.warn('no traces are sent: set OTEL_TRACES_EXPORTER to otlp, the only exporter that the gateway has');
  } else if (!protocol) {
    log.warn(
      `no traces are sent: set OTEL_EXPORTER_OTLP_PROTOCOL to ${PROTOCOLS.join(' or ')}, and the endpoint to match`,
    );
  } else if (endpoint !== undefined && !/^https?:$/.test(URL.parse(endpoint)?.protocol ?? '')) {
    log.warn('no traces are sent: the OTLP endpoint must be a URL that starts with http:// or https://');
  } else {
    const { openTelemetryTraces } = await import('./open-telemetry.js');
    return openTelemetryTraces(agent, protocol, log);
  }
  return undefined;
}
