// Calls one tool with the official client, which signs nothing. Usage: node call.mjs URL TOOL [ARGUMENTS_AS_JSON]
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, name, json = '{}'] = process.argv.slice(2);
const client = new Client({ name: 'example', version: '1.0.0' });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
const { content, isError } = await client.callTool({ name, arguments: JSON.parse(json) });
for (const part of content) if (part.type === 'text') console.log(part.text);
await client.close();
process.exitCode = isError ? 1 : 0;
