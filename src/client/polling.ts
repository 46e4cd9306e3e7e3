import { setTimeout as sleep } from 'node:timers/promises';

const MAX_PAUSE_MILLISECONDS = 2000;

export interface WaitOptions {
  /** Seconds; without it there is no limit. */
  timeout?: number;
}

/** Polls with back-off until the state is no longer pending or the timeout passes. Returns the last state. */
export async function pollWhile<State>(
  read: () => Promise<State>,
  isPending: (state: State) => boolean,
  { timeout = Infinity }: WaitOptions = {},
): Promise<State> {
  const deadline = performance.now() + timeout * 1000;
  for (let pause = 25; ; pause = Math.min(pause * 2, MAX_PAUSE_MILLISECONDS)) {
    const state = await read();
    const left = deadline - performance.now();
    if (!isPending(state) || left <= 0) return state;
    await sleep(Math.min(pause, left));
  }
}
