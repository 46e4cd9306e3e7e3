// Relays TCP to a port on loopback, and delays what clients send, as a distant database would. Arguments: port, milliseconds.
import { type AddressInfo, connect, createServer } from 'node:net';

const [port, milliseconds] = process.argv.slice(2).map(Number);

const relay = createServer({ noDelay: true }, (client) => {
  const server = connect({ host: '127.0.0.1', port: port ?? 0, noDelay: true });
  client.on('data', (chunk) => setTimeout(() => server.write(chunk), milliseconds));
  server.pipe(client);
  client.on('error', () => undefined).on('close', () => server.destroy());
  server.on('error', () => undefined).on('close', () => client.destroy());
});
relay.listen(0, '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${(relay.address() as AddressInfo).port}`);
});
