import type { ResourceLimits } from 'node:worker_threads';
import { heapLimitBytes } from '../core/heap.js';
import { InputError } from '../core/input-error.js';

const MIB = 2 ** 20;
/** Parsing a list of actors takes about this much heap for each character, by the parser. */
const HEAP_PER_CHARACTER = { usual: 80, large: 14 };
/** Of a container's free memory. The rest is for the thread's other allocations, and for requests. */
const THREAD_HEAP_SHARE = 0.75;
const MIN_THREAD_HEAP_MIB = 32;
/** The part of a thread's heap for new objects. Node.js 24 would allow 192 MiB on top of the limit for the rest. */
const THREAD_NEW_OBJECTS_MIB = 24;

export function tooLargeForMemory(file: string): InputError {
  return new InputError(
    `${file}: there is not enough memory to load a config of this size. Raise the container's memory limit, or ` +
      'the heap with NODE_OPTIONS=--max-old-space-size=<MiB>, or list fewer actors',
  );
}

/** False for a text that would exhaust this thread's heap. */
export function hasHeapFor(text: string, parser: keyof typeof HEAP_PER_CHARACTER): boolean {
  return text.length * HEAP_PER_CHARACTER[parser] <= heapLimitBytes();
}

/** A thread that reaches its own heap limit ends alone. One that reaches the container's limit gets the process killed. */
export function threadLimits(): ResourceLimits {
  const limit = process.constrainedMemory();
  if (!limit) return {};
  const room = (limit - process.memoryUsage.rss()) * THREAD_HEAP_SHARE;
  const heap = Math.min(room, heapLimitBytes());
  return {
    maxOldGenerationSizeMb: Math.max(Math.floor(heap / MIB), MIN_THREAD_HEAP_MIB),
    maxYoungGenerationSizeMb: THREAD_NEW_OBJECTS_MIB,
  };
}
