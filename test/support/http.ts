import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';

/** One request on a connection of its own. The target goes out exactly as given. */
export async function call(origin, method, target, headers = {}, body: string | Buffer = '') {
  const length =
    body.length > 0 && !('transfer-encoding' in headers) ? { 'content-length': Buffer.byteLength(body) } : {};
  const outgoing = request(origin, { method, path: target, headers: { ...length, ...headers }, agent: false }).end(
    body,
  );
  const [response] = await once(outgoing, 'response');
  // A refusal can come, and the connection close, while the body is still being sent.
  outgoing.on('error', () => undefined);
  const content = await text(response);
  const isJson = content !== '' && response.headers['content-type']?.includes('json');
  return {
    status: response.statusCode,
    headers: response.headers,
    text: content,
    json: isJson ? JSON.parse(content) : undefined,
  };
}

/** Writes bytes as they are, and returns everything received until the server closes the connection. */
export async function raw(origin, bytes: string | Buffer) {
  const socket = connect(Number(new URL(origin).port), '127.0.0.1');
  let received = '';
  socket.on('data', (chunk) => (received += chunk.toString('latin1'))).on('error', () => undefined);
  socket.write(bytes);
  await new Promise((resolve) => socket.once('close', resolve));
  return received;
}
