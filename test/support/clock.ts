import { onTestFinished, vi } from 'vitest';

const realNow = Date.now.bind(Date);

/** Shifts `Date.now` in this process until the test ends. The clock keeps running, and shifts add up. */
export function stepClock(seconds: number) {
  const offset = Date.now() - realNow() + seconds * 1000;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + offset);
  onTestFinished(() => clock.mockRestore());
}

/**
 * For work that must finish within a real time limit. Returns the result of the first attempt that took less than
 * `seconds`, whatever that result is. Slower attempts are repeated, because they only show that the machine was busy.
 */
export async function retryIfSlowerThan<T>(seconds: number, attempt: () => Promise<T>) {
  for (let count = 0; count < 5; count += 1) {
    const started = performance.now();
    const result = await attempt();
    if (performance.now() - started < seconds * 1000) return result;
  }
  throw new Error(`none of five attempts took less than ${seconds} s`);
}
