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

/** Replaces `[::]` with `0.0.0.0` if the kernel has no IPv6, which injection cannot know in advance. */
export async function withIpv4Fallback(address: string): Promise<string> {
  return address.startsWith('[::]:') && !(await hasIpv6()) ? address.replace('[::]', '0.0.0.0') : address;
}
