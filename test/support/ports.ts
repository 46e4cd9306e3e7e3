import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';

/**
 * Reserves a loopback port for a server that starts late or restarts. While that server is down, connections are refused.
 * The port is the local end of an idle connection, so the system does not give it to another test as a free port.
 */
export async function reservePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const client = connect({
    host: '127.0.0.1',
    port: (listener.address() as AddressInfo).port,
    localAddress: '127.0.0.1',
  });
  const [[accepted]] = await Promise.all([once(listener, 'connection'), once(client, 'connect')]);
  listener.close();
  const ends = [client, accepted].map((socket) => socket.unref());
  return { port: client.localPort!, release: () => ends.forEach((socket) => socket.destroy()) };
}
