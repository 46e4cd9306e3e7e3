import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:https';
import dnsPacket from 'dns-packet';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { startGateway } from '../../src/app/start-gateway.js';
import { makeCertificate } from './certificates.js';
import { Rig } from './rig.js';

/** A DNS server that serves only `records`, keyed as in `A site.test`. */
async function startDns() {
  const dns = { records: {} as Record<string, any[]>, requests: [] as string[], silent: false, address: '' };
  const socket = createSocket('udp4').on('message', (message, from) => {
    const { id, questions } = dnsPacket.decode(message);
    const { type, name } = questions![0]!;
    dns.requests.push(`${type} ${name}`);
    const answers = (dns.records[`${type} ${name}`] ?? []).map((data) => ({ type, name, data })) as any;
    if (!dns.silent)
      socket.send(dnsPacket.encode({ type: 'response', id, questions, answers }), from.port, from.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  dns.address = `127.0.0.1:${socket.address().port}`;
  return dns;
}

/** An HTTPS server that serves `pages`, keyed as in `site.test/path`, and counts its connections. */
async function startSite(certificate) {
  const site = {
    pages: {} as Record<string, (response) => unknown>,
    requests: [] as string[],
    connections: 0,
    port: 0,
  };
  const server = createServer(certificate, (request, response) => {
    const page = `${request.headers.host}${request.url}`;
    site.requests.push(page);
    (site.pages[page] ?? (() => response.writeHead(404).end()))(response);
  }).on('connection', () => (site.connections += 1));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  site.port = (server.address() as any).port;
  return site;
}

/**
 * A gateway with open claims that verifies them against a DNS server and an HTTPS server on loopback.
 * Every host in `hosts` is at that one server, and only those in `certified` are in its certificate.
 */
export async function startClaimServers(hosts: string[], { certified = hosts, ...settings }: any = {}) {
  const certificate = await makeCertificate('site', certified);
  const [dns, site] = [await startDns(), await startSite(certificate)];
  for (const host of hosts) dns.records[`A ${host}`] = ['127.0.0.1'];
  const rig = await Rig.prepare((config) => (config.claims = 'open'));
  const network = {
    ca: certificate.cert,
    httpsPort: site.port,
    isPublic: (address) => address === '127.0.0.1',
    timeoutMilliseconds: 20_000,
    ...settings,
    dnsServers: [dns.address],
  };
  rig.gateway = await startGateway(rig.configFile, {
    log: pino({}, { write: (line) => rig.logs.push(JSON.parse(line)) }),
    network,
  });
  ({ url: rig.url, adminUrl: rig.adminUrl } = rig.gateway);
  return { rig, dns, site, network };
}
