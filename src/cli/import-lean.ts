import { setFlagsFromString } from 'node:v8';

/**
 * Loading modules makes V8 grow its young generation to the full size, and it never gives that back: over 20 MB in a
 * sidecar that may be idle all day. This keeps it small while `load` runs. Traffic grows it afterwards, as usual.
 */
export async function importLean<T>(load: () => Promise<T>): Promise<T> {
  setFlagsFromString('--semi-space-growth-factor=1');
  try {
    return await load();
  } finally {
    setFlagsFromString('--semi-space-growth-factor=2');
  }
}
