import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load-config.js';
import { scratchFolder } from '../support/files.js';

test("a config that needs more than the container's free memory is refused, and the process goes on", async () => {
  const file = join(scratchFolder(), 'cortexgate.yaml');
  const names = Array.from({ length: 300_000 }, (_, index) => `  - a${index}.aint\n`);
  writeFileSync(file, `name: worker.aint\nupstream: http://127.0.0.1:8000\nalso_serves:\n${names.join('')}`);
  const limit = vi.spyOn(process, 'constrainedMemory').mockReturnValue(process.memoryUsage.rss() + 40 * 2 ** 20);
  onTestFinished(() => limit.mockRestore());
  await expect(loadConfig(file)).rejects.toThrow('not enough memory');
  limit.mockRestore();
  expect((await loadConfig(file)).config.also_serves).toHaveLength(names.length);
});
