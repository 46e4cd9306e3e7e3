import { onTestFinished, vi } from 'vitest';

const realNow = Date.now.bind(Date);

/** Steps `Date.now` in this process. The clock keeps running; steps add up, and end with the test. */
export function stepClock(seconds: number) {
  const offset = Date.now() - realNow() + seconds * 1000;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + offset);
  onTestFinished(() => clock.mockRestore());
}

/**
 * For work that races a real time limit. Gives the result of the first attempt that took less than `seconds`, whatever
 * that result is: an attempt that a busy machine drew out past the limit says nothing about it.
 */
export async function inTime<T>(seconds: number, attempt: () => Promise<T>) {
  for (let count = 0; count < 5; count += 1) {
    const started = performance.now();
    const result = await attempt();
    if (performance.now() - started < seconds * 1000) return result;
  }
  throw new Error(`none of five attempts took less than ${seconds} s`);
}
