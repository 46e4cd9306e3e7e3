import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type Address, formatAddress } from '../../config/values.js';
import { BackgroundTask } from '../../core/background-task.js';
import { codeOf } from '../../core/input-error.js';
import type { PodState } from '../../servers/pod-state.js';
import { backgroundErrors, type Log } from '../../telemetry/log.js';
import type { Metrics } from '../../telemetry/metrics.js';

const INTERVAL_MILLISECONDS = 5000;
const CONNECT_MILLISECONDS = 1000;
const ACCEPT_MILLISECONDS = 250;
const ACCEPT_CHANNEL = 'net.server.socket';

/**
 * Whether another process accepts connections at this address, or undefined if the attempt timed out. With a redirect in
 * place, this process accepts them. No data is sent.
 */
async function reachesAnotherProcess(address: Address): Promise<boolean | undefined> {
  const acceptedFrom = new Set<number | undefined>();
  const onAccepted = (message: unknown): void =>
    void acceptedFrom.add((message as { socket: Socket }).socket.remotePort);
  subscribe(ACCEPT_CHANNEL, onAccepted);
  const socket = connect(address).on('error', () => undefined);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MILLISECONDS) });
    const { localPort } = socket;
    await sleep(ACCEPT_MILLISECONDS);
    // In a busy process the timer can fire before a waiting connection is accepted.
    await nextTurn();
    return !acceptedFrom.has(localPort);
  } catch (error) {
    return codeOf(error) === 'ABORT_ERR' ? undefined : false;
  } finally {
    socket.destroy();
    unsubscribe(ACCEPT_CHANNEL, onAccepted);
  }
}

interface Watched {
  /** The agent's port on each address of the pod. */
  addresses: readonly Address[];
  /** Given if the pod's readiness depends on the result. An agent that does not listen yet is not known to be closed. */
  loopback?: Address;
}

/** Checks periodically, because the agent starts after the gateway and may restart with other settings. */
export function watchForBypass(
  { addresses, loopback }: Watched,
  { log, metrics, pod }: { log: Log; metrics: Metrics; pod: PodState },
): BackgroundTask {
  const gauge = metrics.gauge('agent_reachable_directly', "1 while the agent answers on the pod's own address.");

  async function check(): Promise<void> {
    const isListening = loopback ? await reachesAnotherProcess(loopback) : false;
    const answers = await Promise.all(addresses.map(reachesAnotherProcess));
    const open = addresses.filter((_address, index) => answers[index]).map(formatAddress);
    if (open.length === 0 && [isListening, ...answers].includes(undefined)) return;
    const warning =
      open.length === 0
        ? undefined
        : `The agent can be reached directly at ${open.join(' and ')}, round the gateway, unless a NetworkPolicy forbids it. ` +
          'Let it listen on 127.0.0.1 alone, or set the annotation cortexgate/capture: redirect.';
    gauge.set(warning ? 1 : 0);
    pod.whyNotClosed = warning ?? (isListening ? undefined : 'The agent does not listen on 127.0.0.1 yet.');
    if (!pod.setWarning('bypass', warning)) return;
    if (warning) log.warn({ addresses: open }, warning);
    else log.info('the agent can no longer be reached directly');
  }

  const task = new BackgroundTask(check, backgroundErrors(log, 'looking for a way round the gateway'));
  task.repeat(INTERVAL_MILLISECONDS);
  return task;
}
