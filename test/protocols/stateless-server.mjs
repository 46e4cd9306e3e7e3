// A server of the stateless revision alone, made with the official SDK. Run as a program, it speaks stdio.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
let cancelled = 0;

export function statelessServer() {
  const server = new McpServer({ name: 'stateless', version: '1' });
  server.registerTool('pid', { annotations: { readOnlyHint: true } }, () => text(process.pid));
  server.registerTool('cancelled', {}, () => text(cancelled));
  const region = z.string().meta({ 'x-mcp-header': 'Region' });
  server.registerTool('region', { inputSchema: z.object({ region }) }, (args) => text(args.region));
  server.registerTool('add_tool', {}, () => text(Boolean(server.registerTool('added', {}, () => text('')))));
  server.registerTool('work', { inputSchema: z.object({ step: z.number() }) }, async ({ step }, { mcpReq }) => {
    const params = { progressToken: mcpReq._meta.progressToken, progress: step };
    await mcpReq.notify({ method: 'notifications/progress', params });
    await new Promise((resolve) => mcpReq.signal.addEventListener('abort', resolve));
    return text((cancelled += 1));
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(statelessServer, { legacy: 'reject' });
