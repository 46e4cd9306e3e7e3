import { once } from 'node:events';
import { createServer } from 'node:net';
import { codeOf } from '../../core/input-error.js';

async function hasIpv6(): Promise<boolean> {
  const server = createServer();
  try {
    await once(server.listen(0, '::1'), 'listening');
    return true;
  } catch (error) {
    return codeOf(error) !== 'EAFNOSUPPORT';
  } finally {
    server.close();
  }
}

/** `[::]` takes both families. The patch cannot know that a node's kernel has no IPv6, so there it becomes `0.0.0.0`. */
export async function bindable(address: string): Promise<string> {
  return address.startsWith('[::]:') && !(await hasIpv6()) ? address.replace('[::]', '0.0.0.0') : address;
}
