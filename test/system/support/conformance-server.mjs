// The tools, prompts and resources that @modelcontextprotocol/conformance asks of a server, made with the official SDK.
// It speaks stdio, or with the argument "http" it listens on loopback and prints its URL.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ResultSchema } from '@modelcontextprotocol/sdk/types.js';

const BYTES = Buffer.from('some bytes').toString('base64');
const text = (value) => ({ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) });
const image = { type: 'image', data: BYTES, mimeType: 'image/png' };
const resource = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'inside' } });
const string = { type: 'string' };
const titled = [{ const: 'a', title: 'A' }];

async function inThreeSteps({ sendNotification }, notificationAt) {
  for (const step of [0, 50, 100]) {
    await sendNotification(notificationAt(step));
    await delay(50);
  }
  return [text('done')];
}

const ask = async ({ sendRequest }, method, params) => [text(await sendRequest({ method, params }, ResultSchema))];
const elicit = (properties) => (extra) =>
  ask(extra, 'elicitation/create', { message: 'Fill this in.', requestedSchema: { type: 'object', properties } });

const TOOLS = {
  test_simple_text: () => [text('hello')],
  test_image_content: () => [image],
  test_audio_content: () => [{ type: 'audio', data: BYTES, mimeType: 'audio/wav' }],
  test_embedded_resource: () => [resource('test://embedded-resource')],
  test_multiple_content_types: () => [text('hello'), image, resource('test://mixed-content-resource')],
  test_error_handling: () => [text('it failed')],
  test_reconnection: () => [text('done')],
  json_schema_2020_12_tool: () => [],
  test_tool_with_logging: (extra) =>
    inThreeSteps(extra, (step) => ({ method: 'notifications/message', params: { level: 'info', data: `at ${step}` } })),
  test_tool_with_progress: (extra) =>
    inThreeSteps(extra, (progress) => ({
      method: 'notifications/progress',
      params: { progressToken: extra._meta?.progressToken, progress, total: 100 },
    })),
  test_sampling: (extra) =>
    ask(extra, 'sampling/createMessage', { messages: [{ role: 'user', content: text('hello') }], maxTokens: 10 }),
  test_elicitation: elicit({ username: string, email: string }),
  test_elicitation_sep1034_defaults: elicit({
    name: { ...string, default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { ...string, enum: ['active', 'inactive', 'pending'], default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: elicit({
    untitledSingle: { ...string, enum: ['a'] },
    titledSingle: { ...string, oneOf: titled },
    legacyEnum: { ...string, enum: ['a'], enumNames: ['A'] },
    untitledMulti: { type: 'array', items: { ...string, enum: ['a'] } },
    titledMulti: { type: 'array', items: { anyOf: titled } },
  }),
};

const PROMPTS = {
  test_simple_prompt: () => text('hello'),
  test_prompt_with_arguments: (args) => text(args),
  test_prompt_with_embedded_resource: ({ resourceUri }) => resource(resourceUri),
  test_prompt_with_image: () => image,
};

const inputSchema = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { address: { type: 'object' } },
  properties: { address: { $ref: '#/$defs/address' } },
  additionalProperties: false,
};
const described = (names, more = {}) => names.map((name) => ({ name, description: name, ...more }));

const METHODS = {
  'tools/list': () => ({ tools: described(Object.keys(TOOLS), { inputSchema }) }),
  'tools/call': async ({ name }, extra) => ({ content: await TOOLS[name](extra), isError: name.includes('error') }),
  'prompts/list': () => ({ prompts: described(Object.keys(PROMPTS)) }),
  'prompts/get': ({ name, arguments: args }) => ({ messages: [{ role: 'user', content: PROMPTS[name](args) }] }),
  'resources/list': () => ({ resources: described(['text'], { uri: 'test://static-text' }) }),
  'resources/read': ({ uri }) => ({
    contents: [
      uri.endsWith('binary') ? { uri, mimeType: 'image/png', blob: BYTES } : { uri, mimeType: 'text/plain', text: uri },
    ],
  }),
  'resources/subscribe': () => ({}),
  'resources/unsubscribe': () => ({}),
  'completion/complete': () => ({ completion: { values: [] } }),
};

function connect(transport) {
  const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- The scenarios need schemas exactly as written.
  const server = new Server({ name: 'conformance', version: '1' }, { capabilities });
  server.fallbackRequestHandler = async ({ method, params }, extra) => await METHODS[method](params, extra);
  return server.connect(transport);
}

if (process.argv[2] === 'http') {
  const sessions = new Map();
  const app = createMcpExpressApp().all('/mcp', async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      const onsessioninitialized = (id) => void sessions.set(id, transport);
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  const listener = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else {
  await connect(new StdioServerTransport());
}
