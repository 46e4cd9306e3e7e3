// Starts the servers other than the gateway. Each listens on loopback, with keep-alive on and no access log.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import type { Child } from './child.js';
import { CONNECTIONS, type Harness } from './harness.js';

export interface Server {
  url: string;
  /** The server's top-level processes, without their descendants. */
  children: Child[];
}

const START_ATTEMPTS = 1000;

/** Returns undefined if the program is not on PATH. */
export function versionOf(program: 'nginx' | 'traefik'): string | undefined {
  const { status, stdout, stderr } = spawnSync(program, [program === 'nginx' ? '-v' : 'version'], { encoding: 'utf8' });
  return status === 0 ? (/\d+\.\d+\.\d+/.exec(stdout + stderr)?.[0] ?? 'of unknown version') : undefined;
}

async function freeAddress(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}

/** Polls until the server responds. A 404 does not count, because Traefik sends it until it has read its routes. */
async function waitUntilServing(address: string, child: Child): Promise<Server> {
  const url = `http://${address}`;
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
    const response = await child.whileAlive(fetch(url).catch(() => undefined));
    await response?.arrayBuffer();
    if (response && response.status !== 404) return { url, children: [child] };
    await sleep(30);
  }
  throw new Error(`nothing serves at ${url}`);
}

/** Runs a script from `servers/`. */
export async function startScript(harness: Harness, name: string, args: string[], core?: number): Promise<Server> {
  const child = harness.spawn(name, [process.execPath, harness.script(name), ...args], core);
  return { url: await child.waitForLine('http://'), children: [child] };
}

const KEEP_ALIVE = 'keepalive_requests 1000000000; keepalive_timeout 1h;';
const PROXY = 'proxy_http_version 1.1; proxy_set_header Connection "";';

async function startNginx(harness: Harness, upstreams: Record<string, string>, locations: string, core?: number) {
  const [folder, address] = [harness.folder('nginx'), await freeAddress()];
  const pools = Object.entries(upstreams).map(
    ([name, url]) => `upstream ${name} { server ${new URL(url).host}; keepalive ${CONNECTIONS * 2}; ${KEEP_ALIVE} }`,
  );
  const config = `
    daemon off; worker_processes 1; pid nginx.pid; error_log stderr;
    events { worker_connections 4096; }
    http {
      access_log off; client_body_buffer_size 128k; ${KEEP_ALIVE}
      ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
      ${pools.join('\n')}
      server { listen ${address}; ${locations} }
    }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  return waitUntilServing(address, harness.spawn('nginx', ['nginx', '-p', folder, '-c', 'nginx.conf'], core));
}

export function nginxAgent(harness: Harness): Promise<Server> {
  // Without a Keep-Alive header, undici closes idle connections after 4 s and would reopen them in a measured turn.
  const keepAliveHeader = 'keepalive_timeout 1h 1h;';
  const location = `location / { ${keepAliveHeader} default_type application/json; return 200 '{"status":"delivered"}'; }`;
  return startNginx(harness, {}, location, harness.cores?.agent);
}

export function plainNginx(harness: Harness, agent: string): Promise<Server> {
  return startNginx(harness, { agent }, `location / { ${PROXY} proxy_pass http://agent; }`);
}

export function nginxWithAuth(harness: Harness, agent: string, auth: string): Promise<Server> {
  const locations = `
    location / { auth_request /auth; ${PROXY} proxy_pass http://agent; }
    location = /auth {
      internal; ${PROXY} proxy_pass http://auth;
      proxy_pass_request_body off; proxy_set_header Content-Length "";
      proxy_set_header X-Forwarded-Method $request_method; proxy_set_header X-Forwarded-Uri $request_uri;
    }`;
  return startNginx(harness, { agent, auth }, locations);
}

export async function traefikWithAuth(harness: Harness, agent: string, auth: string): Promise<Server> {
  const [folder, address] = [harness.folder('traefik'), await freeAddress()];
  const [routesFile, settingsFile] = [join(folder, 'routes.yaml'), join(folder, 'traefik.yaml')];
  const http = {
    routers: { all: { rule: 'PathPrefix(`/`)', middlewares: ['auth'], service: 'agent' } },
    middlewares: { auth: { forwardAuth: { address: auth } } },
    services: { agent: { loadBalancer: { servers: [{ url: agent }] } } },
  };
  const settings = {
    global: { checkNewVersion: false, sendAnonymousUsage: false },
    entryPoints: { web: { address, transport: { respondingTimeouts: { idleTimeout: '1h' } } } },
    serversTransport: { maxIdleConnsPerHost: CONNECTIONS * 2 },
    providers: { file: { filename: routesFile, watch: false } },
    log: { level: 'ERROR' },
  };
  writeFileSync(routesFile, stringify({ http }));
  writeFileSync(settingsFile, stringify(settings));
  return waitUntilServing(address, harness.spawn('traefik', ['traefik', `--configFile=${settingsFile}`]));
}
