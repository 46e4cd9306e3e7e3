// An agent for `growth.ts`. /stream never ends, and /mcp lists as many tools as its argument says.
import { json } from 'node:stream/consumers';
import { listen } from './listen.js';

const tools = Array.from({ length: Number(process.argv[2]) }, (_, index) => ({
  name: `tool_${index}`,
  description: 'Does one thing, and says what it has done.',
  inputSchema: { type: 'object' },
}));

listen((request, response) => {
  if (request.url === '/stream') {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(': open\n\n');
    return;
  }
  void json(request).then((message) => {
    const { id, method } = message as { id?: number; method?: string };
    const result = method === 'tools/list' ? { tools } : { content: [] };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
});
