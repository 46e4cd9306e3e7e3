import { json } from 'node:stream/consumers';
import { once } from 'node:events';
import { request } from 'node:https';

/** One request on a new connection that trusts `ca` alone. */
export async function callTls(url, ca, body?: string) {
  const [response] = await once(
    request(url, { method: body ? 'POST' : 'GET', ca, agent: false }).end(body),
    'response',
  );
  return { status: response.statusCode, json: (await json(response)) as any };
}
