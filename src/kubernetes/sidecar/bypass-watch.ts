import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Address, formatAddress } from '../../config/values.js';
import { BackgroundTask } from '../../core/background-task.js';
import { backgroundErrors, type Log } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';

const INTERVAL_MILLISECONDS = 5000;
const CONNECT_MILLISECONDS = 1000;
const ACCEPT_MILLISECONDS = 250;
const ACCEPT_CHANNEL = 'net.server.socket';

/**
 * Whether another process accepts connections at this address. With a redirect in place, this process accepts them. No
 * data is sent.
 */
async function reachesAnotherProcess(address: Address): Promise<boolean> {
  const acceptedFrom = new Set<number | undefined>();
  const onAccepted = (message: unknown): void =>
    void acceptedFrom.add((message as { socket: Socket }).socket.remotePort);
  subscribe(ACCEPT_CHANNEL, onAccepted);
  const socket = connect(address).on('error', () => undefined);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MILLISECONDS) });
    const { localPort } = socket;
    await sleep(ACCEPT_MILLISECONDS);
    return !acceptedFrom.has(localPort);
  } catch {
    return false;
  } finally {
    socket.destroy();
    unsubscribe(ACCEPT_CHANNEL, onAccepted);
  }
}

/** Checks periodically, because the agent starts after the gateway and may restart with other settings. */
export function watchForBypass(addresses: readonly Address[], log: Log, metrics: Metrics): BackgroundTask {
  const gauge = metrics.gauge('agent_reachable_directly', "1 while the agent answers on the pod's own address.");
  let reported = '';
  const task = new BackgroundTask(
    async () => {
      const open: string[] = [];
      for (const address of addresses) if (await reachesAnotherProcess(address)) open.push(formatAddress(address));
      gauge.set(open.length > 0 ? 1 : 0);
      if (open.join() === reported) return;
      reported = open.join();
      if (open.length === 0) {
        log.info('the agent can no longer be reached directly');
        return;
      }
      log.warn(
        { addresses: open },
        'the agent can be reached directly, round the gateway, unless a NetworkPolicy forbids it: ' +
          'let it listen on 127.0.0.1 alone, or set the annotation cortexgate/capture: redirect',
      );
    },
    backgroundErrors(log, 'looking for a way round the gateway'),
  );
  task.repeat(INTERVAL_MILLISECONDS);
  return task;
}
