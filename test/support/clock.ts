import { onTestFinished, vi } from 'vitest';

const realNow = Date.now.bind(Date);

/** Steps `Date.now` in this process. The clock keeps running; steps add up, and end with the test. */
export function stepClock(seconds: number) {
  const offset = Date.now() - realNow() + seconds * 1000;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + offset);
  onTestFinished(() => clock.mockRestore());
}
