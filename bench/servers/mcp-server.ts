// An MCP server on the official SDK, with one tool that returns its argument. It speaks stdio, or HTTP if told "http".
import { randomUUID } from 'node:crypto';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { listen } from './listen.js';

const server = new McpServer({ name: 'echo', version: '1' });
server.registerTool('echo', { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({
  content: [{ type: 'text', text }],
}));

if (process.argv[2] === 'http') {
  // One transport is one session, so each client needs a process of its own, as with stdio.
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  listen((request, response) => void transport.handleRequest(request, response));
} else {
  await server.connect(new StdioServerTransport());
}
