// Measures one tool call of the official MCP client, to the same server with and without a gateway.
import { join } from 'node:path';
import { Client, type FetchLike, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { signingFetch, unsignedFetch } from '../src/client/signing-fetch.js';
import { keyPairOf, writeKeyFile } from '../src/proof/key-file.js';
import { Latencies } from '../src/tools/load/latency.js';
import { AGENT, caller } from './actors.js';
import { median, type Percentiles, percentiles } from './figures.js';
import { Gateway } from './gateway.js';
import { type Harness, inRepository } from './harness.js';
import type { Plan } from './measure.js';
import { startScript } from './peers.js';
import type { Progress } from './progress.js';
import { forwardAndReverse } from './rounds.js';

export const CALLS_AT_ONCE = 16;
const WARM_UP_CALLS = 3000;
const TEXT = 'x'.repeat(1024);

export interface McpFigures {
  title: string;
  /** With `CALLS_AT_ONCE` under way. */
  callsPerSecond: number;
  /** The median of each round's ratio to the same server with no gateway. */
  timesDirect: number;
  /** One call at a time. */
  latency: Percentiles;
  /** Absent in a row with no gateway. */
  added?: Percentiles;
}

interface RoundSample {
  latency: Latencies;
  calls: number;
  seconds: number;
}

/** One client and its way to a server. `direct` is the row that it is compared with. */
class Row {
  readonly rounds: RoundSample[] = [];
  calls = 0;
  private readonly client = new Client({ name: 'bench', version: '1' });

  constructor(
    readonly title: string,
    private readonly transport: Transport,
    readonly direct?: Row,
  ) {}

  async connect(harness: Harness): Promise<void> {
    harness.onClose(() => this.client.close());
    await this.client.connect(this.transport);
    await this.client.listTools();
  }

  async oneAtATime(milliseconds: number, { latency }: RoundSample): Promise<void> {
    for (const end = performance.now() + milliseconds; performance.now() < end;) {
      const started = performance.now();
      await this.call();
      latency.record(performance.now() - started);
    }
  }

  async saturate(milliseconds: number, sample: RoundSample): Promise<void> {
    const [started, before] = [performance.now(), this.calls];
    await this.callWhile(() => performance.now() < started + milliseconds);
    sample.calls += this.calls - before;
    sample.seconds += (performance.now() - started) / 1000;
  }

  async callWhile(wanted: () => boolean): Promise<void> {
    const loop = async (): Promise<void> => {
      while (wanted()) await this.call();
    };
    await Promise.all(Array.from({ length: CALLS_AT_ONCE }, loop));
  }

  private async call(): Promise<void> {
    const [first] = (await this.client.callTool({ name: 'echo', arguments: { text: TEXT } })).content;
    if (first?.type !== 'text' || first.text !== TEXT) throw new Error(`${this.title}: got ${JSON.stringify(first)}`);
    this.calls += 1;
  }
}

/** Every server and the gateway run on the proxy's core. The client, and `connect`, run on the load's. */
async function startRows(harness: Harness): Promise<{ rows: Row[]; gateway: Gateway }> {
  const httpServer = async (): Promise<string> => (await startScript(harness, 'mcp-server', ['http'])).url;
  const command = [process.execPath, harness.script('mcp-server')];
  const guards = { filter_lists: true, pin_tools: true, own_tasks: true };
  const route = { protocol: 'mcp', action: 'mcp_use', calls: { 'tools/call:echo': 'allow' }, ...guards };
  const upstream = await httpServer();
  const routes = [
    { path: '/http', upstream, ...route },
    { path: '/stdio', command, ...route },
  ];
  const gateway = await Gateway.start(harness, upstream, { policy: { intents: { mcp_use: {} }, routes } });

  const key = keyPairOf(caller(0).name, Buffer.from(caller(0).seed));
  const keyFile = join(harness.folder('caller'), 'key.json');
  writeKeyFile(keyFile, key);
  const connect = ['connect', `${gateway.url}/stdio`, '--key', keyFile, '--gateway', AGENT];
  const [signed, send] = [signingFetch({ key, gateway: AGENT }), unsignedFetch({})];
  const http = (url: string, fetch: FetchLike): Transport => new StreamableHTTPClientTransport(new URL(url), { fetch });
  const stdio = ([program = '', ...args]: string[]): Transport => new StdioClientTransport({ command: program, args });

  const httpDirect = new Row(
    'HTTP, no gateway',
    http(await httpServer(), (url, init) => send(String(url), init)),
  );
  const stdioDirect = new Row('stdio, no gateway', stdio(harness.pinned(command)));
  const throughConnect = stdio([process.execPath, inRepository('dist/cli/main.js'), ...connect]);
  const rows = [
    httpDirect,
    new Row('HTTP, through the gateway', http(`${gateway.url}/http`, signed), httpDirect),
    stdioDirect,
    new Row('stdio server, HTTP client, through the gateway', http(`${gateway.url}/stdio`, signed), stdioDirect),
    new Row('stdio, through connect and the gateway', throughConnect, stdioDirect),
  ];
  for (const row of rows) await row.connect(harness);
  return { rows, gateway };
}

function figuresOf(row: Row): McpFigures {
  const rates = ({ rounds }: Row): number[] => rounds.map(({ calls, seconds }) => calls / seconds);
  const latencies = ({ rounds }: Row): Latencies[] => rounds.map(({ latency }) => latency);
  const directRates = rates(row.direct ?? row);
  return {
    title: row.title,
    callsPerSecond: median(rates(row)),
    timesDirect: median(rates(row).map((rate, round) => rate / (directRates[round] ?? NaN))),
    latency: percentiles(latencies(row)),
    added: row.direct && percentiles(latencies(row), latencies(row.direct)),
  };
}

export async function measureMcp(harness: Harness, plan: Plan, progress: Progress): Promise<McpFigures[]> {
  progress('MCP: warming up');
  const { rows, gateway } = await startRows(harness);
  for (const row of rows) await row.callWhile(() => row.calls < Math.min(WARM_UP_CALLS, plan.warmUp ?? Infinity));
  for (let round = 1; round <= plan.rounds; round++) {
    progress(`MCP, round ${round}/${plan.rounds}`);
    const turns = rows.map((row) => ({ row, sample: { latency: new Latencies(), calls: 0, seconds: 0 } }));
    for (const { row, sample } of forwardAndReverse(turns, 2)) await row.oneAtATime(plan.turn, sample);
    for (const { row, sample } of forwardAndReverse(turns, 1)) await row.saturate(plan.turn, sample);
    for (const { row, sample } of turns) row.rounds.push(sample);
  }
  const guarded = rows.reduce((total, { direct, calls }) => total + (direct ? calls : 0), 0);
  if (gateway.receiptCount() < guarded)
    throw new Error(`MCP: ${guarded} calls, but ${gateway.receiptCount()} receipts`);
  return rows.map(figuresOf);
}
