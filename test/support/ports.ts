import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';

/**
 * A port on loopback for a server that starts late, or stops and comes back. While that server is down, callers are
 * refused, and no other test that asks the system for a free port gets this one: an idle connection leaves from it.
 */
export async function reservePort() {
  const anchor = createServer().listen(0, '127.0.0.1');
  await once(anchor, 'listening');
  const near = connect({ host: '127.0.0.1', port: (anchor.address() as AddressInfo).port, localAddress: '127.0.0.1' });
  const [[far]] = await Promise.all([once(anchor, 'connection'), once(near, 'connect')]);
  anchor.close();
  const ends = [near, far].map((socket) => socket.unref());
  return { port: near.localPort!, release: () => ends.forEach((socket) => socket.destroy()) };
}
