import { defineConfig } from 'vitest/config';

const suite = (name, include, exclude, timeout) => ({
  test: {
    name,
    include,
    exclude,
    testTimeout: timeout,
    hookTimeout: timeout,
    expect: { poll: { timeout: 15_000, interval: 25 } },
  },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      suite('node', ['test/**/*.test.ts'], ['test/system/**', 'test/faults/**', 'test/machine/**'], 60_000),
      suite('system', ['test/system/**/*.test.ts'], [], 240_000),
      suite('faults', ['test/faults/**/*.test.ts'], [], 1_200_000),
      suite('machine', ['test/machine/**/*.test.ts'], [], 3_600_000),
    ],
  },
});
