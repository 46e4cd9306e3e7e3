import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { startLogging } from '../../kubernetes/processes.js';
import { output } from './programs.js';

/** Addresses reserved for documentation. They exist only inside the two namespaces. */
export const POD_ADDRESSES = ['192.0.2.1', '2001:db8::1'];
export const POD_HOSTS = ['192.0.2.1', '[2001:db8::1]'];

const CLIENT = `
  const [url, options] = JSON.parse(process.argv[1]);
  fetch(url, { ...options, signal: AbortSignal.timeout(20000) })
    .then(async (response) => ({ status: response.status, text: await response.text() }), (error) => ({ error: error.cause?.code }))
    .then((result) => console.log(JSON.stringify(result)));`;

const AGENT = `
  const log = (entry) => console.log(JSON.stringify(entry));
  require('node:http')
    .createServer((request, response) => (log({ msg: 'received', url: request.url }), response.end('agent')))
    .listen(8000, process.argv[1], () => log({ msg: 'ready' }));`;

/** A network namespace with nothing but loopback, which ends with the test. Making one needs root. */
export async function makeNamespace() {
  const name = `cortexgate-${randomUUID()}`;
  await output(['ip', 'netns', 'add', name]);
  onTestFinished(async () => {
    await output(['ip', 'netns', 'delete', name]);
  });
  const ip = (words: string) => output(['ip', '-n', name, ...words.split(' ')]);
  await ip('link set lo up');
  const enter = ['ip', 'netns', 'exec', name];
  return {
    name,
    ip,
    enter,
    fetch: async (url, options = {}) =>
      JSON.parse(await output([...enter, process.execPath, '-e', CLIENT, JSON.stringify([url, options])])),
    /** On port 8000. It logs `received` for each request. */
    startAgent: (host = '::') => startLogging([...enter, process.execPath, '-e', AGENT, host]),
  };
}

/** A pod's network and a caller's, joined to each other and to nothing else. */
export async function makePodNetwork() {
  const [pod, caller] = [await makeNamespace(), await makeNamespace()];
  await pod.ip(`link add eth0 type veth peer name eth0 netns ${caller.name}`);
  for (const [index, { ip }] of [pod, caller].entries()) {
    await ip(`address add 192.0.2.${index + 1}/24 dev eth0`);
    await ip(`address add 2001:db8::${index + 1}/64 dev eth0 nodad`);
    await ip('link set eth0 up');
  }
  return { pod, caller };
}
