import { setFlagsFromString } from 'node:v8';

/**
 * While `load` runs, keeps V8 from two things that it takes a busy program to want. Traffic brings on both as usual.
 *
 * - Growing the young generation, which it is slow to give back: over 20 MB in a sidecar that may be idle all day.
 * - Optimising the module loader, which is about to finish: on one core that is a sixth of the time to start.
 */
export async function importLean<T>(load: () => Promise<T>): Promise<T> {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--no-opt');
  try {
    return await load();
  } finally {
    setFlagsFromString('--semi-space-growth-factor=2');
    setFlagsFromString('--opt');
  }
}
