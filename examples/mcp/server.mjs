// A shop's MCP server. It knows nothing of the gateway. Usage: node server.mjs [port]
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

const orders = new Map([['A-17', { item: 'Kettle', paid: 40, refunded: 0 }]]);

const describe = (id) => ({
  isError: !orders.has(id),
  content: [{ type: 'text', text: orders.has(id) ? JSON.stringify(orders.get(id)) : 'There is no such order.' }],
});

function shop() {
  const server = new McpServer({ name: 'shop', version: '1.0.0' });
  server.registerTool(
    'get_order',
    {
      description: 'Look up an order',
      inputSchema: z.object({ order: z.string() }),
      annotations: { readOnlyHint: true },
    },
    ({ order }) => describe(order),
  );
  server.registerTool(
    'refund',
    { description: 'Pay money back', inputSchema: z.object({ order: z.string(), amount: z.number().positive() }) },
    ({ order, amount }) => {
      const found = orders.get(order);
      if (found) found.refunded += amount;
      return describe(order);
    },
  );
  return server;
}

const handle = toNodeHandler(createMcpHandler(shop));
const http = createServer((request, response) => void handle(request, response));
http.listen(Number(process.argv[2] ?? 8000), '127.0.0.1', () => {
  console.log(`The shop is at http://127.0.0.1:${http.address().port}/mcp`);
});
