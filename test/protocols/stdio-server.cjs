// A stdio MCP server that fails on request. Its argument, if any, says how it fails at the start.
const { spawn } = require('node:child_process');
const { createInterface } = require('node:readline');

const [mode] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const answer = (id, value) => send({ id, result: { content: [{ type: 'text', text: JSON.stringify(value) }] } });
const received = [];
const STUBBORN = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000); console.log('ready')";

function flood(stream, text) {
  const more = () => stream.write(text, () => setImmediate(more));
  more();
}

const tools = {
  about: (id) => answer(id, { pid: process.pid, env: process.env, cwd: process.cwd(), received }),
  crash() {
    console.error(`out of cheese, with ${process.env.TOKEN}`);
    process.exit(3);
  },
  crashLater(id, { _meta }) {
    send({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress: 1 } });
    process.exit(4);
  },
  answerAndExit(id) {
    answer(id, 'done');
    process.exit(0);
  },
  hang() {
    console.error('waiting for a lock');
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
  wait: () => undefined,
  chatter(id) {
    console.log('Listening…\r\n\n{ a: 1 }\n{"level":30}\n42');
    answer(id, 'done');
  },
  garbage: () => console.log('Segmentation fault'),
  broken: (id) => console.log(`{"jsonrpc":"2.0","id":${id},"result":{"content":`),
  closeOutput: () => require('node:fs').closeSync(1),
  floodText: () => flood(process.stdout, 'y\n'.repeat(10_000)),
  floodErrors: () => flood(process.stderr, 'y\n'.repeat(100_000)),
  floodLine: () => flood(process.stdout, 'y'.repeat(100_000)),
  floodMessages: () => flood(process.stdout, '{"jsonrpc":"2.0","id":"none","result":{}}\n'.repeat(1000)),
  floodRequests() {
    for (let id = 0; id < 2000; id++) send({ id, method: 'ping' });
  },
  large: (id) => answer(id, 'é'.repeat(3_000_000)),
  echoLine: (id, _params, line) =>
    console.log(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${line}}}`),
  /** Neither this process nor its child ends when its input closes, or on SIGTERM. */
  stubborn(id) {
    process.on('SIGTERM', () => undefined);
    setInterval(() => undefined, 1000);
    const child = spawn(process.execPath, ['-e', STUBBORN]);
    child.stdout.once('data', () => answer(id, [process.pid, child.pid]));
  },
};

if (mode === 'exit') {
  console.error('no database');
  process.exit(2);
}
createInterface({ input: process.stdin }).on('line', (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  received.push(message);
  if (mode === 'mute') return console.error('starting');
  if (method === 'initialize') {
    const serverInfo = { name: 'test', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === 'tools/call') tools[params.name](id, params, line);
  else if (method === 'tools/list') {
    const pages = JSON.parse(process.env.TOOLS ?? '[[]]');
    const page = Number(params?.cursor ?? 0);
    const listed = pages[page].map((tool) => ({ inputSchema: { type: 'object' }, ...tool }));
    send({ id, result: { tools: listed, nextCursor: pages[page + 1] && String(page + 1) } });
  } else if (method === 'ping') send({ id, result: {} });
  else if (method && id !== undefined) send({ id, error: { code: -32601, message: 'Method not found' } });
});
