import { setTimeout as sleep } from 'node:timers/promises';
import type { PreparedRequest } from './workload.js';

/** Sends a request that was due at a `performance.now()` time, and resolves when its answer has ended. */
export type Fire = (request: PreparedRequest, due: number) => Promise<void>;

/** Open loop: each request is due at its place in the schedule, whether or not earlier ones have been answered. */
export async function atFixedRate(requests: readonly PreparedRequest[], rate: number, fire: Fire): Promise<void> {
  const start = performance.now();
  const answers: Promise<void>[] = [];
  for (const [index, request] of requests.entries()) {
    const due = start + (index * 1000) / rate;
    while (performance.now() < due) await sleep(due - performance.now());
    answers.push(fire(request, due));
  }
  await Promise.all(answers);
}

/** Closed loop: each connection sends its next request when the last is answered, until time or requests run out. */
export async function atSaturation(
  requests: readonly PreparedRequest[],
  { connections, seconds }: { connections: number; seconds: number },
  fire: Fire,
): Promise<void> {
  const end = performance.now() + seconds * 1000;
  const unsent = requests.values();
  const keepBusy = async (): Promise<void> => {
    for (const request of unsent) {
      await fire(request, performance.now());
      if (performance.now() >= end) return;
    }
  };
  await Promise.all(Array.from({ length: connections }, keepBusy));
}
