import type { Cores } from './cores.js';
import type { Measurement, Phase } from './measure.js';

export interface Report {
  machine: { cpu: string; node: string; cores: Cores | undefined };
  scenario: string;
  seconds: number;
  connections: number;
  gateway: Measurement;
  peers: Measurement[];
}

const whole = (amount: number): string => Math.round(amount).toLocaleString('en-US');

const COLUMNS: Record<string, (phase: Phase) => number> = {
  'requests/s': ({ requestsPerSecond }) => requestsPerSecond,
  'CPU/request': ({ cpuMicrosecondsPerRequest }) => cpuMicrosecondsPerRequest,
  'decision p50': ({ decision }) => decision.p50,
  'decision p99': ({ decision }) => decision.p99,
  'answer p50': ({ latency }) => latency.p50,
  'answer p99': ({ latency }) => latency.p99,
};

function table(title: string, rows: [name: string, phase: Phase][]): string[] {
  const width = Math.max(title.length, ...rows.map(([name]) => name.length));
  const columns = Object.entries(COLUMNS);
  return [
    [title.padEnd(width), ...Object.keys(COLUMNS)].join('  '),
    ...rows.map(([name, phase]) =>
      [
        name.padEnd(width),
        ...columns.map(([heading, read]) => whole(read(phase)).padStart(heading.length)),
        ...(phase.generatorLimited ? ['(the load generator fell behind)'] : []),
      ].join('  '),
    ),
    '',
  ];
}

function comparison(gateway: Measurement, { contender, saturation }: Measurement): string {
  const speed = gateway.saturation.requestsPerSecond / saturation.requestsPerSecond;
  const thrift = saturation.cpuMicrosecondsPerRequest / gateway.saturation.cpuMicrosecondsPerRequest;
  return `Against ${contender}: ${speed.toFixed(1)} × the requests/s, and ${thrift.toFixed(1)} × the requests per CPU second.`;
}

export function formatReport({ machine, scenario, seconds, connections, gateway, peers }: Report): string {
  const { cpu, node, cores } = machine;
  const all = [gateway, ...peers];
  const rows = (phase: 'saturation' | 'halfLoad'): [string, Phase][] => all.map((one) => [one.contender, one[phase]]);
  const pinning = cores
    ? `contender on core ${cores.contender}, load on core ${cores.load}, agent on core ${cores.agent}`
    : 'not pinned to cores, which needs taskset and two of them';
  return [
    `Machine: ${cpu}, Node.js ${node}; ${pinning}.`,
    `Load: ${scenario}; ${connections} connections, up to ${seconds} s a phase.`,
    '',
    ...table('At saturation', rows('saturation')),
    ...table('At half of that rate', rows('halfLoad')),
    'Times are in µs. A decision runs from proof to verdict; an answer from when the request was due to its last byte.',
    ...all.map(({ contender, does }) => `${contender}: ${does}.`),
    '',
    ...peers.map((peer) => comparison(gateway, peer)),
  ].join('\n');
}
