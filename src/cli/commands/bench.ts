import { InvalidArgumentError } from 'commander';
import { type Name, requireName } from '../../core/names.js';
import type { LoadResult } from '../../tools/load/tally.js';
import { connect } from '../connect.js';
import { asCount, asName, asSeconds, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, type Lines, show, warn } from '../output.js';

/** Signing and sending must both fit in the two minutes for which a proof is fresh. */
const MAX = { seconds: 60, count: 200_000, rate: 100_000, connections: 1000, bodyBytes: 2 ** 20 };
const RESPONSE_TIMEOUT_SECONDS = 10;

interface BenchOptions extends RemoteOptions {
  to?: Name;
  rate: number | 'saturation';
  duration: number;
  count: number;
  connections: number;
  bodyBytes: number;
}

function upTo(max: number, parse = asCount): (text: string) => number {
  return (text) => {
    const amount = parse(text);
    if (amount > 0 && amount <= max) return amount;
    throw new InvalidArgumentError(`It must be above 0, and at most ${max}.`);
  };
}

const asRate = (text: string): BenchOptions['rate'] => (text === 'max' ? 'saturation' : upTo(MAX.rate)(text));

function formatResult({ requests, seconds, requestsPerSecond, latency, sendLag }: LoadResult): Lines {
  const ms = (microseconds: number): string => `${(microseconds / 1000).toFixed(2)} ms`;
  return fieldList({
    admitted: `${requests} in ${seconds.toFixed(1)} s`,
    rate: `${Math.round(requestsPerSecond)} a second`,
    latency: `p50 ${ms(latency.p50)}, p99 ${ms(latency.p99)}, p99.9 ${ms(latency.p999)}, max ${ms(latency.max)}`,
    'send lag': `p50 ${ms(sendLag.p50)}, p99 ${ms(sendLag.p99)} (part of the latency)`,
  });
}

async function runBenchmark(options: BenchOptions): Promise<void> {
  const { rate, duration: seconds, connections, bodyBytes } = options;
  const { LoadGenerator } = await import('../../tools/load/generator.js');
  const { PUSH_PATH, signBeforehand, signedRequests } = await import('../../tools/load/workload.js');
  const transport = connect(options, 'caller', options.to);
  const { key, ca } = transport.options;
  const gateway = requireName(transport.options.gateway);
  const sender = { name: key.name, seed: Buffer.from(key.seed), identity: key.identity };
  const recipient = options.to ?? gateway;
  const { origin, pathname } = new URL(transport.url + PUSH_PATH);
  const count = Math.min(options.count, rate === 'saturation' ? Infinity : Math.ceil(rate * seconds));
  warn(
    `Sending up to ${count} PUSHes from ${key.name} to ${recipient} at ${transport.url}, for at most ${seconds} s.`,
    'They are real messages: each one that is admitted reaches the agent, and gets a receipt.',
  );

  const traffic = { sender: () => sender, path: () => pathname, recipient, gateway, bodyBytes };
  const source = signedRequests({ ...traffic, scheme: 'rfc9421' });
  const generator = new LoadGenerator({ url: origin, connections, ca, timeout: RESPONSE_TIMEOUT_SECONDS });
  try {
    const expected = { decision: 'admit' } as const;
    // One request is sent first, so that a wrong key or a missing relation causes only one refusal or one hold.
    let tally = await generator.run({ workload: signBeforehand(source, 1), expected, rate: 'saturation', seconds });
    if (count > 1)
      tally = await generator.run({ workload: signBeforehand(source, count - 1), expected, rate, seconds });
    const result = tally.result();
    show(options, result, () => formatResult(result));
    if (result.generatorLimited) warn('This process could not keep up: the figures show its limit, not the gateway.');
  } finally {
    await generator.close();
  }
}

export function bench(program: CliCommand): void {
  program
    .callerCommand('bench', 'measure a running gateway with signed PUSHes, which really reach its agent')
    .option('--to <name>', "the recipient (default: the gateway's name)", asName)
    .option('--rate <n>', 'requests a second, or "max" for as many as are answered', asRate, 100)
    .option('--duration <duration>', `stop after this long; at most ${MAX.seconds} s`, upTo(MAX.seconds, asSeconds), 10)
    .option('--count <n>', `stop after this many; at most ${MAX.count}`, upTo(MAX.count), 50_000)
    .option('--connections <n>', 'the most that are open at once', upTo(MAX.connections), 64)
    .option('--body-bytes <n>', 'the size of each message', upTo(MAX.bodyBytes), 1024)
    .run(runBenchmark);
}
